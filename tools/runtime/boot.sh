# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# What the initramfs for Debian's kernel and the one for the user's own have in common.

# The files to load at boot, in order, for the kernel of that release in that root.
boot_module_files() {
    local root=$1 release=$2 config=$3 option module
    # rdma_ucm has no kernel option of its own.
    local modules=(rdma_ucm)
    while read -r option module; do
        if [ -n "$module" ] && grep -qx "CONFIG_$option=m" "$config"; then
            modules+=("$module")
        fi
    done < <(listed "${runtime_scripts:?}/kernel-options.txt")
    modprobe --dirname "$root" --config /dev/null --set-version "$release" \
        --show-depends --all "${modules[@]}" |
        sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' | awk '!seen[$0]++'
}

# Copies them into a new folder, numbered in the order of loading, and without type information or
# signature, which take the guest longer to check than the module takes to load.
unpack_boot_modules() {
    local folder=$1 number=100 module unpacked
    shift
    mkdir "$folder"
    boot_module_files "$@" | while read -r module; do
        unpacked=$folder/$((number++))-$(basename "$module" .xz)
        xz --decompress --force --stdout "$module" >"$unpacked"
        objcopy --remove-section=.BTF "$unpacked"
    done
}

pack_initramfs() { (cd "$1" && find . | cpio --create --format=newc --owner=0:0 --quiet); }
