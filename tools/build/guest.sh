#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Builds what this checkout adds to the guest, into build/guest/stage, and packs it for booting.
. "$(dirname "$0")/common.sh"

# If the guest's root has changed, everything that was built in the old one is thrown away.
root="$guest_dir $(image_identity "$guest_dir/root.erofs")"
if [ "$(cat "$build/guest/root-name" 2>/dev/null)" != "$root" ]; then
    rm -rf "$build/guest"
    quietly in_guest_root meson setup -Dside=guest -Ddebug=false -Doptimization=2 --prefix=/usr meson /src
    echo "$root" >"$build/guest/root-name"
fi
rm -rf "$build/guest/stage"
in_guest_root ninja -C meson
in_guest_root meson install -C meson --no-rebuild --quiet --strip --destdir /build/stage
"$steps/driver.sh"
"$steps/initramfs.sh"
