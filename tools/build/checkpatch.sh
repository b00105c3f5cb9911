#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Gets Linux's checkpatch, in the cache. Debian ships it only with the kernel's source.
. "$(dirname "$0")/common.sh"
begin_entry "$checkpatch_dir"

say "Getting Linux's checkpatch"
unpack_linux --strip-components=2 --wildcards \
    '*/scripts/checkpatch.pl' '*/scripts/spelling.txt' '*/scripts/const_structs.checkpatch'
touch complete
