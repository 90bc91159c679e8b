# The headers of NCCL and RCCL, which the bindings are compared with.
need_conda nccl --no-deps nccl=2.32.3.1

# Debian 12 has no RCCL, so the header is taken from Debian 13's package, by an apt of its own that installs nothing.
install_rccl_header() (
    local mirror work
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Release: bookworm' | head -n 1)
    work=$(mktemp -d)
    cd "$work" && mkdir -p lists/partial none && chmod 777 .
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
    local options=(-qq -o "Dir::Etc::SourceList=$work/sources.list" -o "Dir::Etc::SourceParts=$work/none"
        -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o Acquire::Languages=none)
    apt-get "${options[@]}" update
    apt-get "${options[@]}" download librccl-dev
    dpkg-deb --extract librccl-dev_*.deb "$HIPSTRESS_TOOLS/rccl"
    rm -rf "$work"
)
[ -e "$HIPSTRESS_TOOLS/rccl/usr/include/rccl/rccl.h" ] || install_rccl_header
