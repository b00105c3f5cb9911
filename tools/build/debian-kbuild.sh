#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Builds the module in a folder against Debian's headers, whose tools run only on Debian 13.
# Usage: debian-kbuild.sh ROOT FOLDER, where ROOT holds the unpacked packages.
. "$(dirname "$0")/common.sh"

release=$(basename "$1"/usr/lib/modules/*)
headers=/kernel/usr/src/linux-headers-$release
# The driver includes files from beside its folder.
in_guest_root --ro-bind "$1" /kernel --bind "$(dirname "$2")" /module \
    make -j"$(nproc)" -C "${headers%-amd64}-common" O="$headers" M="/module/$(basename "$2")" \
    W=1 KCFLAGS=-Werror CONFIG_DEBUG_INFO_BTF_MODULES= modules
