# shellcheck shell=bash source-path=SCRIPTDIR
# Installs, uses and removes the .deb, on a system with no compiler and no sources.
# shellcheck source=common.sh
source "$(dirname "$0")/common.sh"
cd ~

# Only what the package depends on may make it work.
echo 'APT::Get::Assume-Yes "true"; APT::Install-Recommends "false";' >/etc/apt/apt.conf.d/unattended
apt-get update -q
as_shown install.md 'sudo apt install ./'
[[ -z $(command -v cc) ]]
finds_the_smile facstream
facstream doctor --json | grep '"element": ".*libfacstream.so"'

apt-get install -q bash-completion fish gstreamer1.0-tools man-db systemd zsh
gst-inspect-1.0 facstream
gst-launch-1.0 --messages filesrc location=/checks/sample.mp4 ! decodebin ! videoconvert ! facstream ! fakesink >messages
grep --max-count 1 AU12 messages | cut -c 1-200
man facstream-analyze | grep -- --export
# shellcheck disable=SC2016 # The inner shell expands this.
bash -c 'source /usr/share/bash-completion/completions/facstream
    COMP_WORDS=(facstream doc) COMP_CWORD=1 && _facstream facstream doc facstream && echo "$COMPREPLY"' | grep -x doctor
fish -c 'complete -C "facstream analyze --exp"' | grep -- --export
zsh -n /usr/share/zsh/vendor-completions/_facstream

[[ $(systemctl is-enabled facstream-live) == disabled ]]
# It exits with 0 after mere warnings, such as for a misspelt key.
[[ -z $(systemd-analyze verify facstream-live.service 2>&1) ]]
as_shown install.md 'sudo systemctl enable'
[[ $(systemctl is-enabled facstream-live) == enabled ]]
# No systemd runs in a root, so this is the unit's command as a plain user, with a file for a camera.
install -d -o nobody /var/lib/facstream
read -ra service < <(sed -n 's/^ExecStart=//p' /lib/systemd/system/facstream-live.service)
setpriv --reuid nobody --regid nogroup --clear-groups \
    env XDG_CACHE_HOME=/var/lib/facstream "${service[@]}" --full-speed /checks/sample.mp4 >/dev/null
grep ',au,AU12,' /var/lib/facstream/sample/*/events.csv

as_shown install.md 'sudo apt purge'
[[ ! -e /usr/bin/facstream && ! -e /etc/facstream && -d /var/lib/facstream/sample ]]
[[ -z $(find /etc/systemd -name 'facstream*') ]]
