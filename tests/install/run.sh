#!/usr/bin/env bash
# Installs the last commit as a stranger would, in bare Debian 12 roots under target/install.
#
#     tests/install/run.sh [readme] [cargo] [deb]
#
# It needs root. The build root is kept, so only the first run is a clean build; delete
# target/install for another. The Debian mirror, the crate registry and Rust are the host's.
set -euo pipefail
cd "$(dirname "$0")/../.."

if ((EUID != 0)); then
    echo "Making and entering a Debian root needs root" >&2
    exit 1
fi
scripts/setup.sh debootstrap debian-archive-keyring git util-linux
roots=$PWD/target/install

# Runs a script of this folder in a root. Its mounts and processes end with it.
inside() {
    local root=$roots/$1 script=$2
    echo "== $script" >&2
    cp /etc/resolv.conf /etc/hosts "$root/etc/"
    mkdir -p "$root/checks"
    cp tests/install/*.sh tests/media/sample.mp4 docs/*.md README.md "$root/checks/"
    # shellcheck disable=SC2016 # The inner shell expands these.
    unshare --mount --pid --fork --kill-child sh -ec '
        root=$1 rust=$2
        shift 2
        mount --rbind /dev "$root/dev"
        mount -t proc proc "$root/proc"
        [ ! -d "$root/opt/rust" ] || mount --bind -o ro "$rust" "$root/opt/rust"
        exec chroot "$root" "$@"' sh "$root" "$(rustc --print sysroot)" \
        env -i HOME=/root LANG=C.UTF-8 PATH=/root/.cargo/bin:/opt/rust/bin:/usr/sbin:/usr/bin \
        DEBIAN_FRONTEND=noninteractive CARGO_HTTP_CAINFO=/opt/host-certificates.crt \
        ${http_proxy:+"http_proxy=$http_proxy"} ${https_proxy:+"https_proxy=$https_proxy"} \
        bash "/checks/$script" </dev/null
}

if [[ ! -d $roots/bare ]]; then
    # Where the host has no Debian mirror, debootstrap takes its default.
    # shellcheck disable=SC2016 # apt expands this.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)
    rm -rf "$roots/partial"
    mkdir -p "$roots"
    unshare --mount debootstrap --variant=minbase bookworm "$roots/partial" ${mirror:+"$mirror"}
    # These roots are thrown away, so dpkg need not wait for the disk.
    echo force-unsafe-io >"$roots/partial/etc/dpkg/dpkg.cfg.d/unsafe-io"
    mv "$roots/partial" "$roots/bare"
fi

[[ -d $roots/build ]] || cp -a "$roots/bare" "$roots/build"
checkout=$roots/build/root/facstream
mkdir -p "$roots/build/opt/rust" "$roots/build/root/.cargo"
cp "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" "$roots/build/opt/host-certificates.crt"
registries=${CARGO_HOME:-$HOME/.cargo}/config.toml
[[ ! -e $registries ]] || cp "$registries" "$roots/build/root/.cargo/"
git init --quiet --initial-branch=main "$checkout"
git -C "$checkout" fetch --quiet "$PWD" HEAD
git -C "$checkout" reset --quiet --hard FETCH_HEAD

(($#)) || set -- readme cargo deb
for stage in "$@"; do
    inside build "$stage.sh"
    if [[ $stage == deb ]]; then
        rm -rf "$roots/user"
        cp -a "$roots/bare" "$roots/user"
        mkdir -p "$roots/user/root/target/deb"
        cp "$checkout"/target/deb/*.deb "$roots/user/root/target/deb/"
        inside user deb-use.sh
    fi
done
echo "install: $* passed"
