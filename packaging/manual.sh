#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Prints the manual page of the given rdma-ro, with the commands and options that its --help names.
set -euo pipefail
here=$(dirname "$0")

{
    "$1" --help
    for name in $("$1" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z-]\+\) .*/\1/p'); do
        "$1" "$name" --help
    done
} | awk -v version="$("$1" --version)" -f "$here/manual.awk" - "$here/rdma-ro.1.in"
