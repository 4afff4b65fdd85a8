#!/usr/bin/env bash
# Installs whatever is missing of the Debian or Ubuntu packages that the given files list, one to a line.
# A line may end in "# x86_64 only".
set -euo pipefail

if ! command -v apt-get >/dev/null; then
  echo "There is no apt-get here, so nothing is installed. docs/install.md lists what shoal needs." >&2
  exit 0
fi

installed() { dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$1" 2>/dev/null | sed -n 's/^installed //p'; }
newest_boost() { sed -n 's/^libboost-json\([0-9.]\+\)-dev.*/\1/p' | sort -V | tail -1; }
apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@"
}

# The lists name Debian 12's Boost 1.81. Other releases have another version, and only one can be installed.
find_missing() {
  missing=()
  for package in $(sed "/# $(uname -m) only/!{/# .* only/d}; s/#.*//; s/1\.81-dev/${boost:-1.81}-dev/" "$@"); do
    [[ $(installed "$package") ]] || missing+=("$package")
  done
}

boost=$(installed 'libboost-json*-dev' | newest_boost || true)
find_missing "$@"
((${#missing[@]})) || exit 0

apt_get update
boost=${boost:-$(apt-cache search --names-only '^libboost-json' | newest_boost)}
find_missing "$@"
echo "Installing ${missing[*]}" >&2
apt_get install -y --no-install-recommends "${missing[@]}"
