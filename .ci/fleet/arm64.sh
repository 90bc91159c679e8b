#!/bin/bash
# arm64.sh SYSROOT builds the release for arm64, and runs it under qemu on the emulator and on glibc 2.28.
set -euo pipefail
# shellcheck source=.ci/fleet/lib.sh
. "$(dirname "$0")/lib.sh"
sysroot=$1 work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
ARCH=arm64 SYSROOT=$sysroot DIST=$work "$(dirname "$0")/../../release.sh" 0.0.0+test
cd "$work"
tar --extract --file ./*.tar.gz --strip-components=1
expect "the packages' architecture" "$(dpkg-deb --field ./*.deb Architecture) $(rpm --query --package ./*.rpm)" \
	'arm64 hipstress-*.aarch64'

# The kernel cannot start a worker process of another architecture, so there is none.
emulated() {
	qemu-aarch64 -L "$sysroot" -E LD_LIBRARY_PATH=/lib64 bin/hipstress "$@" --backend cpu --single-process \
		--timeout 5m --json run.json >run.log 2>&1 || true
	jq -r '[.verdict, .faults[0].kind // empty, .errors[0] // empty] | join(" ")' run.json
}
expect "the stream workloads" "$(emulated smoke)" pass
expect "the burn-in's workloads" "$(emulated --workload compute,memory,transfer --devices 0 --iterations 1)" pass
expect "a planted fault" "$(emulated smoke --inject flip)" 'fail mismatch'
