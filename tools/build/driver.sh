#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Builds the driver for the guest's kernel, and stages it. With --sparse, checks it instead.
. "$(dirname "$0")/common.sh"

case $* in
'' | --sparse) ;;
*) say "Usage: $0 [--sparse]" && exit 2 ;;
esac

# Linux 6.12 builds a module beside its source, so it gets a copy.
mkdir -p "$build/guest/driver"
rsync --recursive --checksum --relative "$top"/./{guest-driver,hw/rdma_ro/abi} "$build/guest/driver"

version=$(ls "$guest_dir/root/usr/lib/modules")
kbuild() {
    quietly in_guest_root make -j"$(nproc)" -C "/usr/lib/modules/$version/build" \
        M=/build/driver/guest-driver W=1 KCFLAGS=-Werror "$@" modules
}

if [ "$*" = --sparse ]; then
    kbuild C=2 CF=-Wsparse-error
    exit
fi

say "Building the driver"
kbuild
extra=stage/usr/lib/modules/$version/extra
mkdir -p "$build/guest/$extra"
in_guest_root strip --strip-debug -o "$extra/rdma_ro.ko" driver/guest-driver/rdma_ro.ko
