# shellcheck shell=bash
# A Slurm and a Kubernetes control plane for configs/, and an old glibc and the shells for the release.
need_apt slurmctld slurmd slurm-client munge iproute2 procps jq openssl shellcheck groff-base zsh fish
# The RPM, and the build for arm64 with a machine to run it on.
need_apt rpm qemu-user g++-aarch64-linux-gnu
need_conda sysroot-arm64 sysroot_linux-aarch64=2.28
need_conda kubernetes kubernetes-server=1.34 kubernetes-client=1.34 etcd
need_conda sysroot sysroot_linux-64=2.28
