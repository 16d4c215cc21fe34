# shellcheck shell=bash source-path=SCRIPTDIR
# `cargo install` from the checkout, from a Git URL, and from the archive of `cargo package`.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
cd ~/facstream

# With the sources out of sight, the program has only the models that are built into it.
works_alone() {
    mount -t tmpfs none ~/facstream
    finds_the_smile facstream
    umount ~/facstream
    as_shown install.md 'cargo uninstall'
}

as_shown install.md 'cargo install --locked --path'
works_alone

# A copy spares a second build of the dependencies, and leaves the checkout's build as it is.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -a target "$work/target"
export CARGO_TARGET_DIR=$work/target
# These two show that the sources are whole, so facstream itself need not be optimised again.
quickly=(--config profile.release.package.facstream.opt-level=0)

URL=file://$PWD as_shown install.md 'cargo install --locked --git' "${quickly[@]}"
rm -r ~/.cargo/git
works_alone

# Installing from the archive is the verification.
cargo package --workspace  --locked --no-verify
crates_io_limit=10000000
for archive in "$CARGO_TARGET_DIR"/package/facstream-*.crate; do
    (($(stat --format %s "$archive") < crates_io_limit))
    tar -xf "$archive" -C "$work"
done
# The other archives stand in for the registry's copies.
for crate in core store train; do
    quickly+=(--config "patch.crates-io.facstream-$crate.path='$(echo "$work/facstream-$crate"-*)'")
done
cargo install --path "$work"/facstream-[0-9]* "${quickly[@]}"
rm -r "$work"/facstream-*
works_alone
