#!/usr/bin/env bash
# Installs what is missing, and builds target/deb/facstream_VERSION_ARCHITECTURE.deb.
# DEBFULLNAME and DEBEMAIL name its maintainer, who is otherwise the user that builds it.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh build-essential debhelper jq
cargo build --release --locked
metadata=$(cargo metadata --no-deps --format-version 1)
release=$(jq --raw-output .target_directory <<<"$metadata")/release
version=$(jq --raw-output '.packages[] | select(.name == "facstream").version' <<<"$metadata")
maintainer="${DEBFULLNAME:-$(id -un)} <${DEBEMAIL:-$(id -un)@$(uname -n)}>"

source=target/deb/source
built=$source/built
share=$built/usr/share
rm -rf target/deb
mkdir -p "$share"/{bash-completion/completions,fish/vendor_completions.d,zsh/vendor-completions} \
    "$share"/{facstream,doc/facstream}

install -D "$release/facstream" -t "$built/usr/bin"
install -D -m 644 "$release/libfacstream.so" -t "$built$(pkg-config --variable=pluginsdir gstreamer-1.0)"
install -D -m 644 packaging/live.toml -t "$built/etc/facstream"
"$release/facstream" man "$share/man/man1"
"$release/facstream" completions bash >"$share/bash-completion/completions/facstream"
"$release/facstream" completions fish >"$share/fish/vendor_completions.d/facstream.fish"
"$release/facstream" completions zsh >"$share/zsh/vendor-completions/_facstream"
cp -R pipelines "$share/facstream"
cp -R --parents README.md docs models/{CARD,CREDITS}.md "$share/doc/facstream"
# Beside the README, debhelper would take it for a changelog in Debian's format.
cp CHANGELOG.md "$share/doc/facstream/docs"
packaging/crate-licences.sh >"$share/doc/facstream/crate-licences.txt"

cp -R packaging/debian "$source"
cat LICENSE-MIT >>"$source/debian/copyright"
{ echo "Maintainer: $maintainer" && cat packaging/debian/control; } >"$source/debian/control"
cat >"$source/debian/changelog" <<END
facstream (${version/-/\~}) unstable; urgency=medium

  * See docs/CHANGELOG.md.

 -- $maintainer  $(date --rfc-email ${SOURCE_DATE_EPOCH:+--date="@$SOURCE_DATE_EPOCH"})
END
(cd "$source" && dpkg-buildpackage --build=binary --no-sign)
ls target/deb/*.deb
