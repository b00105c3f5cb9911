#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs each qtest of a build folder by itself, and reports it with its time, as TAP for meson.
# GLib gives no times, and would stop at the first failure.
set -euo pipefail
qtest=$1/qtest
export QTEST_QEMU_BINARY=$1/runtime/qemu-system-x86_64

paths=$("$qtest" -l | grep '^/')
echo "1..$(wc -l <<<"$paths")"
for path in $paths; do
    start=$(date +%s%3N)
    result=ok
    output=$("$qtest" -p "$path" 2>&1) || { result='not ok' && echo "$output" >&2; }
    echo "$result $path # ($(($(date +%s%3N) - start)) ms)"
done
