#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# The layer check passes on the real tree, and fails on each kind of breach in a copy of it.
set -euo pipefail
top=$(realpath "$(dirname "$0")/../..")
check=$top/tools/build/layers.sh
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

# Takes the expected complaint, and the arguments of the check.
refuses() {
    local complaint
    if complaint=$("$check" "${@:2}" 2>&1) || [[ $complaint != *"$1"* ]]; then
        echo "Expected a failure with '$1', and got '$complaint'" >&2
        exit 1
    fi
}

# Takes the expected complaint, a file, and a line to add to it.
refuses_line() {
    rm -rf core
    cp -r "$top/hw/rdma_ro" core
    mkdir -p "core/$(dirname "$2")"
    echo "$3" >>"core/$2"
    refuses "$1" includes core
}

"$check" includes "$top/hw/rdma_ro"
refuses_line 'base/ may not include from device/' base/types.h '#include "device/device.h"'
refuses_line 'objects/ may not include from transport/' objects/keys.cpp '#include <transport/memory.h>'
refuses_line 'pcie/ may not include from wire/' pcie/engine.h '#include "../wire/packet.h"'
refuses_line 'detect/ may not include from pcie/' detect/new.h '# include "hw/rdma_ro/pcie/engine.h"'
refuses_line 'extra is not in layers.txt' extra/new.h '#pragma once'
refuses_line 'later/ is not below earlier/' layers.txt 'earlier: later'

compile() { cc -c -x c -o "$1" - <<<"$2"; }
compile low.o 'void low(void) {}'
compile high.o 'void low(void); void high(void) { low(); }'
"$check" calls high.o low.o
compile low.o 'void high(void); void low(void) { high(); }'
refuses 'low.o' calls high.o low.o
