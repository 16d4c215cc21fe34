# shellcheck shell=bash source-path=SCRIPTDIR
# The README's two commands, on a system that has only Rust.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
cd ~/facstream

as_shown README.md scripts/demo.sh
grep ',au,AU12,' out/sample/events.csv
built=$(sha256sum target/release/facstream)
as_shown README.md scripts/test.sh
# Had the tests' crates changed a feature, the program would have been built a second time.
sha256sum --check <<<"$built"
