#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs each fuzz target for some seconds, and reports what its inputs cover of the device.
. "$(dirname "$0")/common.sh"
seconds=$1
cd "$build"

[ -e fuzz/build.ninja ] || CC=clang-19 CXX=clang++-19 meson setup -Dside=fuzz -Doptimization=1 fuzz "$top"
ninja -C fuzz
cd fuzz/tests/fuzz

run() {
    mkdir -p "$1.corpus"
    say "Fuzzing $1; the log is $PWD/$1.log"
    LLVM_PROFILE_FILE=$1.profraw "./$1" -max_total_time="$seconds" -max_len=768 -len_control=0 -timeout=60 \
        -rss_limit_mb=2048 -malloc_limit_mb=256 -print_final_stats=1 -artifact_prefix="$1-" \
        "$1.corpus" 2>"$1.log" || { tail -n 80 "$1.log" && return 1; }
    say "$1: $(grep ^Done "$1.log")"
}
export -f run say
export seconds
# shellcheck disable=SC2016
printf '%s\n' commands work_requests frames migration_stream detector |
    xargs -P "$(nproc)" -n 1 bash -c 'run "$0"'

llvm-profdata-19 merge -o all.profdata ./*.profraw
llvm-cov-19 report --show-region-summary=false -instr-profile all.profdata commands -object detector \
    "$top/hw/rdma_ro"
