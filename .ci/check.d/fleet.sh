#!/bin/bash
# Runs hipstress under Slurm and Kubernetes, and builds and installs the release.
set -euo pipefail
tools=${HIPSTRESS_TOOLS:-/opt}
export SYSROOT=$tools/sysroot/x86_64-conda-linux-gnu/sysroot
shellcheck --external-sources release.sh .ci/fleet/*.sh configs/slurm/* configs/kubernetes/each-node

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/hipstress" .

# The schedulers mostly wait for their own clocks, so the release is built beside them.
PATH=$tools/kubernetes/bin:$PATH
declare -A clusters
for cluster in slurm kubernetes; do
	".ci/fleet/$cluster.sh" "$work/hipstress" >"$work/$cluster.log" 2>&1 &
	clusters[$cluster]=$!
done
status=0
DIST=$work/release nice ./release.sh 0.0.0+test &&
	tar --extract --file "$work"/release/*.tar.gz --directory "$work/release" --strip-components=1 &&
	.ci/fleet/install.sh "$work/release" 0.0.0+test &&
	nice .ci/fleet/arm64.sh "$tools/sysroot-arm64/aarch64-conda-linux-gnu/sysroot" || status=1
for cluster in "${!clusters[@]}"; do
	wait "${clusters[$cluster]}" || status=1
	cat "$work/$cluster.log"
done
exit $status
