#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Gets Linux's checkpatch, in the cache. Debian ships it only with the kernel's source.
. "$(dirname "$0")/common.sh"
begin_entry "$checkpatch_dir"

say "Getting Linux's checkpatch"
suite_apt update
suite_apt download linux-source-6.12
dpkg-deb -x linux-source-*.deb unpacked
tar -xf unpacked/usr/src/linux-source-*.tar.xz --strip-components=2 --wildcards \
    '*/scripts/checkpatch.pl' '*/scripts/spelling.txt' '*/scripts/const_structs.checkpatch'
rm -r apt unpacked ./*.deb
touch complete
