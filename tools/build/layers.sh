#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# layers.sh includes FOLDER: fails if a file there includes what FOLDER/layers.txt does not allow.
# layers.sh calls OBJECT...: fails if these object files use each other's symbols in a circle.
. "$(dirname "$0")/common.sh"

includes() {
    cd "$1"
    find . -name '*.[ch]' -o -name '*.cpp' | sort | xargs awk -f "$steps/layers.awk" layers.txt
}

calls() {
    # Each line is FILE: SYMBOL TYPE, where type U is a use. tsort names the files of a circle.
    nm --portability --print-file-name --extern-only "$@" | awk '
        $3 == "U" { uses[$1 SUBSEP $2]; next }
        { definer[$2] = $1 }
        END { for (use in uses) if (split(use, by, SUBSEP) && by[2] in definer) print by[1], definer[by[2]] }' |
        tsort >/dev/null
}

case ${1-} in
includes | calls) "$@" ;;
*) say "Usage: $0 includes FOLDER | calls OBJECT..." && exit 2 ;;
esac
