#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Gets the newest kernel in the guest's backports, as a tree in the cache. Links the given name to it.
. "$(dirname "$0")/common.sh"

link=$(realpath --no-symlinks --canonicalize-missing "$1")
suite=$suite-backports
mkdir -p "$build/backports" "$(dirname "$link")"
cd "$build/backports"
rm -f ./*.deb
suite_apt update --error-on=any
suite_apt download linux-headers-amd64
release=$(dpkg-deb --field linux-headers-amd64_*.deb Depends | grep -o 'linux-headers-[^ ]*' | cut -d- -f3-)

# The tree's Makefile calls a script of this checkout.
entry=$(cache_entry backports "$steps"/{backports-kernel,debian-tree}.sh <(echo "$release $top"))
ln -sfn "$entry/tree" "$link"
begin_entry "$entry"

say "Getting Linux $release"
suite_apt update --error-on=any
suite_apt download linux-{base,binary,headers,modules}-"$release" \
    "linux-headers-${release%-amd64}-common" "linux-kbuild-${release%-amd64}"
for package in *.deb; do
    dpkg-deb --extract "$package" root
done
"$steps/debian-tree.sh" "$entry/tree" "$entry/root"
rm -r apt ./*.deb root/usr/lib/modules/*/kernel
touch complete
