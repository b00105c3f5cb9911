#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# For the tests of the packages: prints the name of a cached Debian 13 system that has nothing of ours.
. "$(dirname "$0")/../tools/build/common.sh"
entry=$(cache_entry plain "$0")
echo "$entry"
begin_entry "$entry"

say "Making a plain Debian 13 system (about 3 minutes)"
packages=(dkms ibverbs-utils iproute2 linux-headers-amd64 linux-image-amd64 rdmacm-utils systemd-sysv udev)
bootstrap_suite --quiet --include="${packages[*]}" >root.tar
mkdir root
quietly fakeroot sh -c 'tar -x -f root.tar -C root && mkfs.ext4 -d root root.ext4 3G'
cp root/boot/vmlinuz-* vmlinuz
cp root/boot/initrd.img-* initrd.img
rm -rf root root.tar
touch complete
