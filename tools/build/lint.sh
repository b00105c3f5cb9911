#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Runs every linter on a built checkout, or those that are named.
. "$(dirname "$0")/common.sh"
cd "$top"

sources() { git ls-files --cached --others --exclude-standard -- "$@"; }
c_family=('*.c' '*.cpp' '*.h')

format() { sources "${c_family[@]}" | xargs clang-format-19 -i; }

layout() {
    say "clang-format"
    sources "${c_family[@]}" | xargs clang-format-19 --dry-run --Werror
}

shell() {
    say "shellcheck"
    git grep -lE '^#!/bin/(ba)?sh|^# shellcheck shell' -- ':!*.md' |
        xargs shellcheck --external-sources --source-path=SCRIPTDIR
}

layers() {
    say "layers of the core"
    "$steps/layers.sh" includes hw/rdma_ro
}

driver() {
    say "checkpatch, sparse and layers, for the driver"
    sources 'guest-driver/*.[ch]' 'tests/guest/module/*.c' |
        xargs perl "$checkpatch_dir/checkpatch.pl" --no-tree --strict --terse --file
    "$steps/driver.sh" --sparse
    sources 'guest-driver/*.c' | sed "s|^|$build/guest/driver/|; s/c$/o/" | xargs "$steps/layers.sh" calls
}

glue() {
    say "checkpatch, for the QEMU device and its qtests"
    sources 'hw/rdma_ro/qemu/*.[ch]' 'tests/qtest/*.[ch]' |
        xargs perl "$qemu_dir/source/scripts/checkpatch.pl" --no-tree --terse -f
}

run=(run-clang-tidy-19 -quiet -config-file "$top/.clang-tidy" -extra-arg=-Wno-unknown-warning-option)

tidy_host() {
    say "clang-tidy, for the host's side (several minutes)"
    # The core is compiled twice, and one look is enough.
    mkdir -p "$build/tidy"
    jq 'unique_by(.file)' "$build/compile_commands.json" >"$build/tidy/compile_commands.json"
    quietly "${run[@]}" -p "$build/tidy"
}

tidy_guest() {
    say "clang-tidy, for the guest's side"
    # It was compiled under other paths, and against the guest's headers.
    mkdir -p "$build/guest/tidy"
    # rdma-core's include folder is made of links that hold only in there.
    in_guest_root cp --recursive --dereference /rdma-core/build/include tidy
    sed -e "s|\"/build/|\"$build/guest/|; s|/usr/|$guest_dir/root/usr/|g" \
        -e "s|\(\.\./\.\.\)\?/src\b|$top|g; s|\(\.\./\.\.\)\?/rdma-core|$guest_dir/rdma-core|g" \
        -e "s|$guest_dir/rdma-core/build/include|$build/guest/tidy/include|g" \
        "$build/guest/meson/compile_commands.json" >"$build/guest/tidy/compile_commands.json"
    quietly "${run[@]}" -p "$build/guest/tidy" -extra-arg="--sysroot=$guest_dir/root" '^(?!.*/librdmacm/)'
}

tidy_glue() (
    say "clang-tidy and layers, for the QEMU device and its qtests"
    # QEMU's build does not stop at warnings, so this is where ours are errors.
    lock_entry "$qemu_dir"
    quietly "${run[@]}" -p "$qemu_dir/build" '/rdma_ro/[^/]*/?[^/]*\.c$'
    cd "$qemu_dir/build"
    jq -r '.[] | select(.file | test("/hw/rdma_ro/")) | .output' compile_commands.json |
        xargs "$steps/layers.sh" calls
)

[ $# -gt 0 ] || set -- layout layers shell driver glue tidy_glue tidy_guest tidy_host
for linter; do
    "$linter"
done
