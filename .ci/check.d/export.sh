#!/usr/bin/env bash
# Builds the HIP form of every pattern, and of programs that have every operation, with Debian's hipcc.
set -euo pipefail
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
go build -o "$out/hipstress" .

build() {
    local source link=()
    source=$out/$(basename "$1" .yaml).cpp
    "$out/hipstress" export "$1" --lang hip >"$source"
    # The library of Debian's HIP 5.2 lacks these calls, so a program that has one is compiled and not linked.
    local newer='hip(LaunchHostFunc|GraphAddMem(Alloc|Free)Node|GraphNodeSetEnabled|MemcpyBatchAsync)'
    if grep -Eq "$newer" "$source"; then link=(-c -include .ci/newer_hip.h); fi
    hipcc -std=c++17 -O2 -pthread --offload-arch=gfx90a "${link[@]}" "$source" -o "$source.out"
}
export out
export -f build
printf '%s\0' configs/patterns/*.yaml stress/e2e/testdata/programs/*.yaml | xargs -0 -n 1 -P "$(nproc)" bash -euc 'build "$1"' build
echo "built $(find "$out" -name '*.out' | wc -l) exported programs"
