#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Builds Debian's Linux with debug-kernel.config, in the cache. Links the given name to the tree.
. "$(dirname "$0")/common.sh"

fragment=$top/tools/guest/debug-kernel.config
entry=$(cache_entry debug-kernel "$0" "$fragment")
mkdir -p "$(dirname "$1")"
ln -sfn "$entry/tree" "$1"
begin_entry "$entry"

say "Building a kernel with KASAN, lockdep and DMA API debugging (about 25 minutes)"
mkdir source
unpack_linux -C source --strip-components=1

# Linux's own RDMA code shares cache lines between mappings, and only a boot's first DMA error is
# printed. So scatter lists and tiny buffers are not tracked by line. The driver's own are neither.
sed -i '/^static .* active_cacheline_\(insert\|remove\)(/,/^}/ {
    s/== DMA_TO_DEVICE/& || entry->type == dma_debug_sg || entry->size < L1_CACHE_BYTES/
}' source/kernel/dma/debug.c

quietly make -C source O="$entry/tree" KCONFIG_ALLCONFIG="$fragment" allnoconfig
# Kconfig drops an option whose dependencies are off, and says nothing.
if grep ^CONFIG_ "$fragment" | grep -vxFf tree/.config >&2; then
    say "Those options of $fragment did not take effect"
    exit 1
fi
quietly make -C tree -j"$(nproc)" bzImage modules
touch complete
