#!/usr/bin/env bash
# Builds the shared library, and runs it in a C program and in Python, which must keep their signals and their exit.
set -euo pipefail
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
go build -buildmode=c-shared -o "$out/libhipstress.so" ./stress/library
gcc -Wall -Werror -Istress/library stress/library/testdata/host.c -L"$out" -lhipstress -Wl,-rpath,"$out" -o "$out/host"
"$out/host" >"$out/host.txt"
grep -qx 'the host exits' "$out/host.txt"

# PyTorch is not to be had here, so the example gets a module with the two names that it imports.
PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=stress/library/testdata HIPSTRESS_LIBRARY=$out/libhipstress.so \
    python3 configs/tracers/torch_profile.py "$out/trace.json" counters --backend cpu --ledger "$out/run.ledger" >/dev/null
test -f "$out/trace.json"
grep -aq '"in_host":true' "$out/run.ledger"
echo "the library ran in C and in Python"
