#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Puts what a guest boots from into build/runtime: the kernel, the initramfs and the root's image.
. "$(dirname "$0")/common.sh"
# shellcheck source=../runtime/boot.sh
. "$runtime_scripts/boot.sh"

root=$guest_dir/root
release=$(basename "$root"/usr/lib/modules/*)
tree=$build/guest/initramfs

# Unpacking is slow in an emulated guest, so it is done here. QEMU boots the ELF file by PVH.
unpack_kernel() {
    local image=$root/boot/vmlinuz-$release setup_sectors offset length
    # The fields are those of Linux's x86 boot protocol. The payload ends in 4 bytes of size.
    read -r setup_sectors < <(od -An -tu1 -j $((0x1f1)) -N1 "$image")
    read -r offset length < <(od -An -tu4 -j $((0x248)) -N8 "$image")
    dd if="$image" of="$build/guest/kernel.zst" iflag=skip_bytes,count_bytes bs=1M status=none \
        skip=$(((setup_sectors + 1) * 512 + offset)) count=$((length - 4))
    /usr/lib/apt/apt-helper cat-file "$build/guest/kernel.zst" >"$build/guest/kernel"
    rm "$build/guest/kernel.zst"
}

if [ ! -e "$tree/init" ] || [ ! -e "$build/guest/kernel" ] ||
    [ -n "$(find "$0" "$runtime_scripts"/{boot.sh,kernel-options.txt} -newer "$build/guest/kernel")" ]; then
    rm -rf "$tree"
    mkdir -p "$tree/bin"
    cp "$root/usr/bin/busybox" "$tree/bin"
    unpack_boot_modules "$tree/modules" "$root" "$release" "$root/boot/config-$release"
    unpack_kernel
fi
strip -o "$tree/init" "$build/guest/meson/tools/guest/rdma-ro-agent"
rsync --archive --delete "$build/guest/stage" "$tree"

# Each file is replaced whole, so that a guest can boot meanwhile.
mkdir -p "$runtime"
pack_initramfs "$tree" >"$runtime/initramfs.new"
mv "$runtime/initramfs.new" "$runtime/initramfs"
rsync --times "$build/guest/kernel" "$runtime"
ln -sfn "$guest_dir/root.erofs" "$runtime/root.erofs"
ln -sfn "$runtime_scripts/add-packages.sh" "$runtime/add-packages"
ln -sfn "$runtime_scripts/own-kernel.sh" "$runtime/own-kernel"
