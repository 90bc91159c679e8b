# NVIDIA, whose container toolkit brings the driver's libraries in at run time:
#   docker build -t hipstress:nvidia .
# AMD, where the image must hold the HIP runtime:
#   docker build -t hipstress:amd --build-arg BASE=docker.io/rocm/dev-ubuntu-24.04 .
ARG BASE=docker.io/library/ubuntu:24.04

# The glibc of this stage must be no newer than that of BASE.
FROM docker.io/library/golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -o /hipstress .

FROM ${BASE}
COPY --from=build /hipstress /usr/local/bin/hipstress
# "utility" brings NVML, for the health readings.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
# GKE mounts the driver here, and does not tell the loader. The driver loads its own compiler by name, so to open
# libcuda by its path would not be enough.
ENV LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}/usr/local/nvidia/lib64
# The NVIDIA driver caches the kernels that it compiles under HOME.
ENV HOME=/tmp
USER 65532:65532
WORKDIR /tmp
ENTRYPOINT ["hipstress"]
