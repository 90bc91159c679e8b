#!/bin/bash
# install.sh FOLDER VERSION installs a release from its package, and the source from a fresh clone, and
# runs each as a user would. FOLDER holds the .deb and the unpacked tarball. SYSROOT is as for release.sh.
set -euo pipefail
# shellcheck source=.ci/fleet/lib.sh
. "$(dirname "$0")/lib.sh"
release=$(realpath "$1") version=$2 repo=$(realpath "$(dirname "$0")/../..")
! dpkg --status hipstress >/dev/null 2>&1 || die "this test would replace the hipstress package that is installed"
work=$(mktemp -d)
trap 'dpkg --purge hipstress >/dev/null; rm -rf "$work"' EXIT
chmod 755 "$work"
install -d -o nobody "$work/home"
cd "$work/home"

# works NAME COMMAND... demands that the program passes a good run and fails a bad one, as a user who is not root.
works() {
	local name=$1 code=0
	local run=(setpriv --reuid=nobody --regid=nogroup --clear-groups env --ignore-environment PATH=/usr/bin:/bin "${@:2}")
	"${run[@]}" --backend cpu --elements 65536 --iterations 2 --json good.json >/dev/null
	"${run[@]}" smoke --backend cpu --inject flip --json bad.json >/dev/null 2>&1 || code=$?
	expect "$name" "$(jq -r .verdict good.json) $code $(jq -r '.faults[0].kind' bad.json)" 'pass 1 mismatch'
	rm good.json bad.json
}

dpkg --install "$release"/*.deb >/dev/null
expect "the version" "$(/usr/bin/hipstress --version)" "* $version"
expect "the Slurm scripts" "$(find /usr/share/hipstress/slurm -type f -perm -005 | wc -l)" "$(find "$repo/configs/slurm" -type f -perm -005 | wc -l)"
works "the package" hipstress
works "under LD_BIND_NOW" LD_BIND_NOW=1 hipstress
expect "the package's Dockerfile needs no source" "$(grep -E '^(FROM|COPY)' /usr/share/hipstress/Dockerfile)" \
	$'FROM ${BASE}\nCOPY hipstress /usr/local/bin/hipstress'

# This host's own packages are no RPMs, so the RPM goes into a root of its own, without its dependency on glibc.
rpm --root "$work/rpm" --install --nodeps "$release"/*.rpm 2>/dev/null
expect "the RPM has the files of the .deb" "$(cd "$work/rpm" && find usr -type f | sort | xargs cksum)" \
	"$(cd / && dpkg --listfiles hipstress | cut -c 2- | xargs -I{} find {} -maxdepth 0 -type f | sort | xargs cksum)"
expect "and asks for glibc" "$(rpm --query --package --requires "$release"/*.rpm)" '*glibc >= 2.28*'
works "the RPM" "$work/rpm/usr/bin/hipstress"
rpm --root "$work/rpm" --erase hipstress 2>/dev/null
expect "and leaves no file behind" "$(find "$work/rpm/usr" -type f -o -name hipstress)" ''

cp "$release/bin/hipstress" "$work/from-tarball"
cp -R "$SYSROOT/lib64" "$work/glibc"
# A worker process would start on the host's glibc again.
works "the tarball, on glibc 2.28" "$work/glibc/ld-2.28.so" --library-path "$work/glibc" "$work/from-tarball" --single-process

git clone --quiet "file://$repo" "$work/clone"
(cd "$work/clone" && GOBIN=$work/bin go install -buildvcs=auto .) # That is the default, unless GOFLAGS has changed it.
rm -rf "$work/clone"
works "go install" "$work/bin/hipstress"
expect "a build from a clone knows its commit" "$("$work/bin/hipstress" --version)" \
	"*$(git -C "$repo" describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null || git -C "$repo" rev-parse --short=12 HEAD)*"
expect "it needs only libc" "$(readelf --dynamic "$work/bin/hipstress" | awk '/NEEDED/ && !/ld-linux/ {print $NF}')" '?libc.so.6?'

expect "the man page" "$(zcat "$release/share/man/man1/hipstress.1.gz" | groff -man -Tutf8 -ww -P-cbou 2>&1)" 'HIPSTRESS(1)*--max-temp CELSIUS*burn-in*'

# offers SHELL LINE prints the completions of the line's last word.
offers() {
	case $1 in
	bash)
		# shellcheck source=/dev/null
		. /usr/share/bash-completion/completions/hipstress
		read -ra COMP_WORDS <<<"$2"
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		_hipstress hipstress "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
		echo "${COMPREPLY[*]}"
		;;
	zsh) # Only a terminal can start zsh's completion, so this stands in for its compadd.
		# shellcheck disable=SC2016 # zsh expands these
		zsh -fc 'fpath=(/usr/share/zsh/vendor-completions); autoload _hipstress; compadd() { print -- ${(M)@:#$PREFIX*} }
			words=(${=1}); CURRENT=$#words PREFIX=$words[-1]; _hipstress' zsh "$2"
		;;
	fish) XDG_DATA_HOME=$work XDG_CONFIG_HOME=$work fish -c "complete --do-complete '$2'" | cut -f 1 | paste -sd ' ' ;;
	esac
}
for shell in bash zsh fish; do
	expect "completion in $shell" "$(
		for line in 'hipstress compa' 'hipstress accep' 'hipstress burn-in --max-te' 'hipstress compare --basel' 'hipstress --backend cud'; do
			offers $shell "$line"
		done | paste -sd ' '
	)" 'compare acceptance --max-temp --baseline cuda'
done
