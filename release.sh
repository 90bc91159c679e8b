#!/bin/bash
# Builds a tarball, a .deb and an .rpm in dist/ (or in DIST), which run on glibc 2.28 (RHEL 8) and later.
#
#   [ARCH=amd64|arm64] ./release.sh [VERSION]
#
# The version defaults to the latest tag. It needs Go, gcc, g++, binutils, dpkg-deb and rpmbuild, and either
# SYSROOT, a folder with the headers and libraries of glibc 2.28, or micromamba to fetch one. For another
# architecture than the builder's it needs that one's gcc and g++, such as aarch64-linux-gnu-gcc.

set -euo pipefail
cd "$(dirname "$0")"
umask 022
readonly glibc=2.28

die() {
	echo "release.sh: $*" >&2
	exit 1
}

version=${1:-$(git describe --tags --dirty --match 'v[0-9]*' 2>/dev/null || echo "0.0.0+git$(git rev-parse --short HEAD)")}
version=${version#v}
[[ $version =~ ^[0-9]([0-9A-Za-z.+-]*[0-9A-Za-z])?$ ]] || die "'$version' is not a version, such as 1.2.0"
arch=${ARCH:-$(go env GOHOSTARCH)}
case $arch in
amd64) machine=x86_64 ;;
arm64) machine=aarch64 ;;
*) die "ARCH is '$arch', and can be amd64 or arm64" ;;
esac
dist=${DIST:-dist}
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
export SOURCE_DATE_EPOCH

if [ -z "${SYSROOT:-}" ]; then
	prefix=${XDG_CACHE_HOME:-$HOME/.cache}/hipstress/sysroot-$glibc-$arch
	SYSROOT=$prefix/$machine-conda-linux-gnu/sysroot
	if [ ! -d "$SYSROOT" ]; then
		command -v micromamba >/dev/null || die "set SYSROOT to a glibc $glibc sysroot, or install micromamba"
		micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
			"sysroot_linux-${machine#x86_}=$glibc"
	fi
fi
[ -f "$SYSROOT/usr/include/features.h" ] || die "$SYSROOT has no usr/include/features.h"

compilers=()
if [ "$arch" != "$(go env GOHOSTARCH)" ]; then
	# A cross compiler brings the headers of a newer glibc, and looks at those before the sysroot's.
	compilers=("CC=$machine-linux-gnu-gcc" "CXX=$machine-linux-gnu-g++" "CGO_CFLAGS=-O2 -isystem $SYSROOT/usr/include")
fi

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
name=hipstress-$version-linux-$arch
tree=$stage/$name
binary=$tree/bin/hipstress

# gcc looks in the host's folders before those of a sysroot, so -B and -L put the sysroot's first.
link="--sysroot=$SYSROOT -B$SYSROOT/usr/lib64 -L$SYSROOT/usr/lib64 -L$SYSROOT/lib64 -static-libgcc -Wl,--as-needed"
stamp="-X hipstress/stress/cli.version=$version"
build() {
	env "${compilers[@]}" GOARCH="$arch" CGO_ENABLED=1 CGO_CPPFLAGS="--sysroot=$SYSROOT" CGO_LDFLAGS="$link" \
		go build -trimpath -ldflags "-s $stamp" "$@"
}
# Distributions expect a position-independent program, and it shares its compiled packages with the library.
build -buildmode=pie -o "$binary" .
# The library is for tracers that live inside the process. The header that Go writes beside it gives way to ours.
library=$tree/lib/libhipstress.so
build -buildmode=c-shared -o "$library" ./stress/library
rm "$tree/lib/libhipstress.h"
install -D -m 644 stress/library/hipstress.h "$tree/include/hipstress.h"
# The program writes its own man page and completions, so they need a build that runs here.
native=$binary
if [ ${#compilers[@]} -gt 0 ]; then
	native=$stage/native
	go build -trimpath -ldflags "-s $stamp" -o "$native" .
fi

# go-nvml tells the linker to overlook every missing symbol, so those are looked for here.
for file in "$binary" "$library"; do
	dynamic=$(readelf --wide --dynamic --dyn-syms "$file")
	libraries=$(awk '/NEEDED/ && !/\[(libc|libm|libdl|libpthread|librt|libresolv|ld-linux[^.]*)\.so/ {print $NF}' <<<"$dynamic")
	[ -z "$libraries" ] || die "${file##*/} needs more than glibc: $libraries"
	missing=$(awk '$5 == "GLOBAL" && $7 == "UND" && $8 !~ /@GLIBC_/ {print $8}' <<<"$dynamic")
	[ -z "$missing" ] || die "glibc $glibc does not have: $missing"
	newest=$({ echo $glibc; grep -oP '@GLIBC_\K[0-9.]+' <<<"$dynamic"; } | sort -V | tail -n 1)
	[ "$newest" = $glibc ] || die "${file##*/} needs glibc $newest"
done

share=$tree/share
mkdir -p "$share"/{man/man1,bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d,doc/hipstress,hipstress}
"$native" manual | gzip -9n >"$share/man/man1/hipstress.1.gz"
"$native" completion bash >"$share/bash-completion/completions/hipstress"
"$native" completion zsh >"$share/zsh/vendor-completions/_hipstress"
"$native" completion fish >"$share/fish/vendor_completions.d/hipstress.fish"
cp -R configs/slurm configs/kubernetes configs/tracers "$share/hipstress"
# The packages have no source, so their Dockerfile takes the program from beside it.
{
	echo '# Builds an image with the installed program. For AMD, add --build-arg BASE=docker.io/rocm/dev-ubuntu-24.04'
	echo '#   docker build -t hipstress:nvidia -f /usr/share/hipstress/Dockerfile /usr/bin'
	sed -n '/^ARG BASE=/p; /^FROM ..BASE.$/,$p' Dockerfile | sed 's|^COPY --from=build /hipstress |COPY hipstress |'
} >"$share/hipstress/Dockerfile"
cp -R ./*.md docs "$share/doc/hipstress"
# The licences of the libraries that are linked in must go with the binary.
{
	cat LICENSE
	{
		echo "Go $(go env GOROOT)"
		go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' .
	} | sort -u | while read -r module dir; do
		printf '\n\n== %s ==\n\n' "$module"
		find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -print0 | sort -z | xargs -0r cat
	done
} >"$share/doc/hipstress/copyright"

mkdir -p "$dist"
tar --create --directory "$stage" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" "$name" | gzip -n >"$dist/$name.tar.gz"

mkdir -p "$stage/deb/DEBIAN"
mv "$tree" "$stage/deb/usr"
maintainer=${MAINTAINER:-The hipstress project}
summary="GPU stress test that checks every result"
description="It loads AMD and NVIDIA GPUs from many threads and streams, to burn them in,
to validate tracers and to reproduce runtime bugs. It needs only the NVIDIA
driver or the HIP runtime."
cat >"$stage/deb/DEBIAN/control" <<END
Package: hipstress
Version: $version
Architecture: $arch
Maintainer: $maintainer
Section: admin
Priority: optional
Depends: libc6 (>= $glibc)
Installed-Size: $(du -sk --apparent-size "$stage/deb/usr" | cut -f 1)
Description: $summary
 ${description//$'\n'/$'\n' }
END
deb=hipstress_${version}_$arch.deb
dpkg-deb --root-owner-group -Zgzip --build "$stage/deb" "$dist/$deb" >/dev/null

# RPM has no hyphen in a version, and writes what comes before a release, as 1.0.0-rc1 does, with a tilde. The package
# owns its own folders, and not those that it shares with others.
rpm=hipstress-${version//-/\~}-1.$machine.rpm
cat >"$stage/hipstress.spec" <<END
Name: hipstress
Version: ${version//-/\~}
Release: 1
Summary: $summary
License: MIT
Packager: ${maintainer//%/%%}
AutoReqProv: no
Requires: glibc >= $glibc
%description
$description
%files
%defattr(-,root,root)
/usr/share/hipstress
/usr/share/doc/hipstress
$(cd "$stage/deb" && find usr -path 'usr/share/hipstress' -prune -o -path 'usr/share/doc' -prune -o ! -type d -printf '/%p\n')
END
rm -r "$stage/deb/DEBIAN"
rpmbuild --quiet -bb --target "$machine" --buildroot "$stage/deb" --define "_topdir $stage/rpm" \
	--define '_build_id_links none' --define '_binary_payload w6.gzdio' --define '_buildhost localhost' \
	--define 'use_source_date_epoch_as_buildtime 1' --define 'clamp_mtime_to_source_date_epoch 1' \
	"$stage/hipstress.spec" >/dev/null
mv "$stage/rpm/RPMS/$machine/$rpm" "$dist"

cd "$dist"
sha256sum "$name.tar.gz" "$deb" "$rpm" | tee "$name.sha256"
