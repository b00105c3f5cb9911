#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Lays a packaged Debian kernel out as a built tree, for rdma-ro --kernel.
# Usage: debian-tree.sh TREE ROOT [MODULE...]. ROOT holds the unpacked packages of the kernel and
# its headers, or is "guest" for the guest's own. With modules named, the tree gets only those and
# what a boot needs.
. "$(dirname "$0")/common.sh"
# shellcheck source=../runtime/boot.sh
. "$runtime_scripts/boot.sh"

tree=$1
root=$2
shift 2
[ "$root" != guest ] || root=$guest_dir/root
release=$(basename "$root"/usr/lib/modules/*)
installed=$root/usr/lib/modules/$release
headers=$root/usr/src/linux-headers-$release

packed_modules() {
    if [ $# = 0 ]; then
        find "$installed/kernel" -name '*.ko.xz'
    else
        boot_module_files "$root" "$release" "$headers/.config"
        modinfo --basedir "$root" --set-version "$release" --filename "$@"
    fi
}

mkdir -p "$tree"/{arch/x86/boot,include/config}
cd "$tree"
# Newer packages keep it beside the modules.
image=$installed/vmlinuz
[ -e "$image" ] || image=$root/boot/vmlinuz-$release
cp "$image" arch/x86/boot/bzImage
cp "$headers"/{.config,Module.symvers} "$installed"/modules.builtin{,.modinfo} .
cp "$headers/include/config/auto.conf" include/config
echo "$release" >include/config/kernel.release

packed_modules "$@" | sed 's|.*/modules/[^/]*/kernel/||' | sort -u >packed
(cd "$installed/kernel" && xargs cp --parents --target-directory="$OLDPWD") <packed
xargs -P"$(nproc)" -n16 xz --decompress <packed
sed 's/\.ko\.xz$/.o/' packed >modules.order
rm packed

# shellcheck disable=SC2016
printf 'modules:\n\tRDMA_RO_CACHE=%q %q %q "$(M)"\n' "$cache" "$steps/debian-kbuild.sh" "$root" >Makefile
