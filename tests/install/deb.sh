# shellcheck shell=bash source-path=SCRIPTDIR
# Builds the .deb, and has lintian judge it.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
cd ~/facstream

as_shown install.md scripts/build-deb.sh
scripts/setup.sh lintian
# The maintainer is whoever builds it, and this root's user has no name or address.
lintian --allow-root --fail-on error,warning --tag-display-limit 0 \
    --suppress-tags bogus-mail-host,bogus-mail-host-in-debian-changelog,root-in-contact target/deb/*.deb
