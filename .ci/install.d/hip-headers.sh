# shellcheck shell=bash
# The headers of whichever HIP, rocBLAS and hipBLASLt are in Debian's sid and experimental today, each suite's in a folder
# of its own. They are only unpacked. No version is named and a suite may lack any of them, so Debian can move on; the
# tests fail only if there is no HIP of version 6 or later at all.
unpack_headers() {
    local suite=$1 state package
    local folder=$HIPSTRESS_TOOLS/hip-headers/$suite
    [ ! -d "$folder" ] || return 0
    state=$(mktemp -d)
    mkdir -p "$state/lists/partial" "$state/debs"
    chmod -R a+rwX "$state"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian $suite main" \
        >"$state/sources.list"
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$state/lists" -o Dir::State::status=/dev/null -o "Dir::Cache=$state")
    "${apt[@]}" update || echo "cannot read Debian's $suite" >&2
    for package in libamdhip64-dev librocblas-dev libhipblaslt-dev libhipblas-common-dev; do
        if (cd "$state/debs" && "${apt[@]}" download "$package"); then
            mkdir -p "$folder"
            dpkg-deb --extract "$state/debs/${package}_"*.deb "$folder"
        fi
    done
    rm -rf "$state"
}
unpack_headers sid
unpack_headers experimental

# cuBLAS's headers, without its 500 MB of libraries.
need_conda cublas-headers --no-deps libcublas-dev cuda-crt-dev_linux-64 cuda-version=13.2
