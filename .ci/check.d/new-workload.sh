#!/usr/bin/env bash
# Follows docs/adding-a-workload.md in a copy of the tree.
set -euo pipefail
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
git ls-files -z | xargs -0 cp --parents -t "$copy"
cd "$copy"

block() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{//!p}" docs/adding-a-workload.md; }
block cpp >kernels/reverse.cpp
mkdir stress/workload/reverse
block go >stress/workload/reverse/reverse.go
# The diff is pairs of lines: one that the catalog has, and the one to add after it.
block diff | while IFS= read -r anchor && IFS= read -r added; do
    line=$(grep -nxF -- "${anchor:1}" stress/workload/catalog/catalog.go | cut -d: -f1)
    sed -i "${line:?}a\\${added:1}" stress/workload/catalog/catalog.go
done
block sh | while IFS= read -r line; do
    want=0 got=0
    [[ $line =~ \#\ exit\ ([0-9]+) ]] && want=${BASH_REMATCH[1]}
    bash -c "$line" >log 2>&1 </dev/null || got=$?
    [ "$got" = "$want" ] || { cat log; echo "exit $got: $line"; exit 1; }
done
./hipstress selftest --backend cpu | grep reverse
