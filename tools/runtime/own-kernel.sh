#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# For rdma-ro --kernel: prints the name of a cached folder from which a guest boots a kernel tree.
# Usage: own-kernel.sh RUNTIME TREE [OPTION...], with the options that only this run needs.
# shellcheck source=common.sh
. "$(dirname "$(readlink -f "$0")")/common.sh"
# shellcheck source=boot.sh
. "$runtime_scripts/boot.sh"

# Status 2 tells rdma-ro that the tree cannot be used. Any other failure, such as make's 2, becomes 1.
refuse() { say "$*" && exit 2; }
set -E
trap 'exit 1' ERR

# kbuild hands paths to make and to the shell without quotes.
special='][:space:]:;=$#%&|<>(){}*?[\\`"'\'

check_tree() {
    local file
    [[ -e $tree/Makefile && -e $tree/.config ]] ||
        refuse "$tree is not a configured kernel tree. After 'make O=DIR', the tree is DIR."
    [[ $tree != *[$special]* ]] ||
        refuse "kbuild cannot work in $tree, which has a space or a special character"
    [ -e "$config" ] || refuse "$tree is not built. Run 'make bzImage modules' there."
    check_config "$@"
    for file in "${products[@]}"; do
        [ -e "$file" ] || refuse "$file is not built. Run 'make bzImage modules' in $tree."
    done
}

check_config() {
    local option missing=()
    for option in $(listed "$runtime_scripts/kernel-options.txt" | cut -d' ' -f1) "$@"; do
        grep -qx "CONFIG_$option=[ym]" "$config" || missing+=("CONFIG_$option")
    done
    [ ${#missing[@]} = 0 ] || refuse "$tree was built without what the guest needs: ${missing[*]}"
    ! grep -qx CONFIG_MODULE_SIG_FORCE=y "$config" ||
        refuse "$tree was built with CONFIG_MODULE_SIG_FORCE, and the guest's modules have no signature"
}

module_files() { sed 's/\.o$/.ko/' "$tree/modules.order"; }

# Changes whenever the tree is built again.
tree_state() {
    cd "$tree"
    stat --dereference --format='%n %s %y' "${products[@]}"
    module_files | xargs --no-run-if-empty stat --dereference --format='%n %s %y'
}

# The objects are kept for the tree's next build, unless they were cut short or its options differ.
build_driver() {
    cmp --silent "$config" "$home/driver/built-for" || rm -rf "$home/driver"
    rm -f "$home/driver/built-for"
    mkdir -p "$home/driver"
    rsync --recursive --checksum --relative --chmod=u+w "$top"/./{guest-driver,hw/rdma_ro/abi} "$home/driver"
    if ! PATH=$users_path quietly make -j"$(nproc)" -C "$tree" M="$home/driver/guest-driver" \
        CONFIG_DEBUG_INFO_BTF_MODULES= modules; then
        say "The driver does not build. The kernel's compiler was $(sed -n 's/^CONFIG_CC_VERSION_TEXT=//p' "$config")."
        exit 1
    fi
    cp "$config" "$home/driver/built-for"
}

# This avoids 'make modules_install', which would sign and compress each one.
pack_modules() {
    local folder=$PWD/root/usr/lib/modules/$release
    mkdir -p "$folder/kernel"
    module_files | sed 's|^|kernel/|' >"$folder/modules.order"
    cp "$tree"/modules.builtin{,.modinfo} "$folder"
    module_files | xargs --no-run-if-empty dirname | (cd "$folder/kernel" && xargs --no-run-if-empty mkdir -p)
    module_files | xargs -P"$(nproc)" -I{} objcopy --strip-debug "$tree/{}" "$folder/kernel/{}"
    ln -s usr/lib root/lib
    quietly depmod --basedir root --config /dev/null "$release"
    quietly mkfs.erofs --all-root modules.erofs root
}

# The usual initramfs, with this kernel's modules in place of Debian's.
make_initramfs() {
    local extra=files/stage/usr/lib/modules/$release/extra
    mkdir files
    cpio --extract --directory=files --quiet --no-preserve-owner <"$usual_initramfs"
    rm -r files/modules files/stage/usr/lib/modules
    unpack_boot_modules files/modules "$PWD/root" "$release" "$config"
    mkdir -p "$extra"
    objcopy --strip-debug "$home/driver/guest-driver/rdma_ro.ko" "$extra/rdma_ro.ko"
    pack_initramfs files >initramfs
}

# Removes the results of earlier builds. A run locks the folder that it boots from within a minute of
# asking for it, so one that is older and not locked is unused.
remove_unused() {
    find "$home" -maxdepth 1 -name 'boot-*' -mmin +1 -exec flock --nonblock {} rm -r {} \;
}

usual_initramfs=$(realpath "$1/initramfs")
[ -d "$2" ] || refuse "$2 is not a folder"
tree=$(realpath "$2")
config=$tree/include/config/auto.conf
products=("$config" "$tree"/{arch/x86/boot/bzImage,include/config/kernel.release,Module.symvers}
    "$tree"/modules.{order,builtin,builtin.modinfo})
check_tree "${@:3}"
release=$(cat "$tree/include/config/kernel.release")
state=$(tree_state) || refuse "Some modules are not built. Run 'make modules' in $tree."

home=$(realpath --canonicalize-missing "$(cache_entry kernel <(echo "$tree"))")
[[ $home != *[$special,]* ]] ||
    refuse "kbuild cannot build the driver in $home, which has a space or a special character. Set RDMA_RO_CACHE."
entry=$home/boot-$(cache_entry boot "$0" "$runtime_scripts"/{boot.sh,kernel-options.txt} "$usual_initramfs" \
    "$top"/guest-driver/{Kbuild,*.[ch]} "$top"/hw/rdma_ro/abi/*.h <(echo "$state") | sed 's/.*-//')

lock_entry "$home"
if [ ! -e "$entry/complete" ]; then
    say "Building the driver for Linux $release; the result is kept for next time"
    rm -rf "$entry"
    mkdir -p "$entry"
    cd "$entry"
    build_driver
    pack_modules
    make_initramfs
    cp "$tree/arch/x86/boot/bzImage" kernel
    rm -r root files
    touch complete
    remove_unused
fi
touch "$entry"
echo "$entry"
