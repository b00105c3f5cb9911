#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Builds QEMU and the qtests in the cached tree, with this checkout's device, and copies them out.
. "$(dirname "$0")/common.sh"
lock_entry "$qemu_dir"
cd "$qemu_dir"

# By content and without times, so that ninja rebuilds what differs, whichever checkout came last.
copy() { rsync --recursive --checksum --delete "$@"; }
copy "$top/hw/rdma_ro/" source/hw/rdma_ro --exclude '*.a'
copy "$build/hw/rdma_ro/librdma-ro-core.a" source/hw/rdma_ro/qemu
copy "$top/tests/qtest/" source/tests/qtest/rdma_ro

export PYTHONPATH=$qemu_dir/python
# configure's last act is to make this file executable. What it left if it was killed is of no use.
if [ ! -x build/config.status ]; then
    say "Building QEMU (about 4 minutes)"
    rm -rf build
    mkdir build
    (cd build && quietly ../configure)
fi
ninja -C build qemu-system-x86_64 tests/qtest/rdma_ro/rdma-ro-test

mkdir -p "$runtime"
rsync --times build/qemu-system-x86_64 "$runtime"
rsync --times build/tests/qtest/rdma_ro/rdma-ro-test "$build/qtest"
copy firmware "$runtime"
