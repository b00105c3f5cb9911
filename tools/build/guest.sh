#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Builds what this checkout adds to the guest, into build/guest/stage, and packs it for booting.
. "$(dirname "$0")/common.sh"

# Nothing built against another root can be kept.
if [ "$(cat "$build/guest/root-name" 2>/dev/null)" != "$guest_dir" ]; then
    rm -rf "$build/guest"
    quietly in_guest_root meson setup -Dside=guest -Ddebug=false -Doptimization=2 --prefix=/usr meson /src
    echo "$guest_dir" >"$build/guest/root-name"
fi
rm -rf "$build/guest/stage"
in_guest_root ninja -C meson
in_guest_root meson install -C meson --no-rebuild --quiet --strip --destdir /build/stage
"$steps/driver.sh"
"$steps/initramfs.sh"
