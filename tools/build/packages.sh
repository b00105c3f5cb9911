#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Installs whichever packages of the given list the host lacks. Only this step needs root.
. "$(dirname "$0")/common.sh"

missing=()
for package in $(listed "$1"); do
    # shellcheck disable=SC2016
    status=$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null || true)
    [ "$status" = installed ] || missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

# apt would fail, and not wait, if another make were here too.
lock_entry "$cache/host-packages"
say "Installing ${missing[*]}"
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo)
"${as_root[@]}" apt-get -qq update
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install --no-install-recommends "${missing[@]}"
