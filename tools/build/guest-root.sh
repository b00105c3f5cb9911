#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Makes the Debian 13 guest, in the cache: a folder to build in, and an image to boot.
. "$(dirname "$0")/common.sh"
begin_entry "$guest_dir"

say "Installing the guest's packages (about 3 minutes)"
mkdir root
# shellcheck disable=SC2016
INITRD=No bootstrap_suite --include="$(listed "$top/tools/guest/packages.txt" | xargs)" \
    --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/man/*' \
    --customize-hook='rm "$1"/etc/resolv.conf "$1"/etc/hostname' |
    tar -x -C root --no-same-owner --exclude='./dev/*'

# A provider includes headers that are private to one release of rdma-core.
say "Getting the source of the guest's rdma-core"
# shellcheck disable=SC2016
version=$(dpkg-query --admindir=root/var/lib/dpkg -W -f '${source:Version}' libibverbs1)
suite_apt update
suite_apt source --download-only "rdma-core=$version"
quietly dpkg-source --no-check -x rdma-core_*.dsc rdma-core
quietly in_guest_root cmake -S /rdma-core -B /rdma-core/build -GNinja -DNO_PYVERBS=1 -DNO_MAN_PAGES=1
quietly in_guest_root ninja -C /rdma-core/build kern-abi
rm -r apt rdma-core_*

say "Making the guest's disk image"
quietly mkfs.erofs --all-root --exclude-path=boot root.erofs root
touch complete
