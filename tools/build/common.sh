# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034
# Paths and helpers for the build steps in this folder, which run only in a checkout.
# shellcheck source=tools/runtime/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../runtime/common.sh"

steps=$top/tools/build
qemu_dir=$(cache_entry qemu "$steps/qemu-tree.sh" "$top"/hw/rdma_ro/qemu/{devices.mak,patches/*})
guest_dir=$(cache_entry guest "$steps/guest-root.sh" "$top/tools/guest/packages.txt")
checkpatch_dir=$(cache_entry checkpatch "$steps/checkpatch.sh")

# Writes a tar of the guest's suite to standard output. The arguments are for mmdebstrap, which
# reads none of the host's apt settings. It gets those for HTTP, such as a proxy, and they are
# removed from the result, since they may hold a password.
bootstrap_suite() {
    local settings
    mapfile -t settings < <(apt-config dump --no-empty Acquire::http Acquire::https)
    # shellcheck disable=SC2016
    mmdebstrap --variant=apt "${settings[@]/#/--aptopt=}" "$@" \
        --customize-hook='rm -f "$1"/etc/apt/apt.conf.d/99mmdebstrap' "$suite" - "$(apt_source deb)"
}

# Unpacks the source of the guest's Linux, with these arguments for tar.
unpack_linux() {
    suite_apt update --error-on=any
    suite_apt download linux-source-6.12
    dpkg-deb --extract linux-source-*.deb unpacked
    tar -xf unpacked/usr/src/linux-source-*.tar.xz "$@"
    rm -r apt unpacked linux-source-*.deb
}

# Runs a command with the guest's own compilers and libraries. The checkout is /src,
# the guest's build folder /build, and the source of the guest's rdma-core /rdma-core.
in_guest_root() {
    mkdir -p "$build/guest"
    bwrap --ro-bind "$guest_dir/root/usr" /usr --ro-bind "$guest_dir/root/etc" /etc \
        --symlink usr/bin /bin --symlink usr/sbin /sbin --symlink usr/lib /lib \
        --symlink usr/lib64 /lib64 --dev /dev --proc /proc --tmpfs /tmp \
        --ro-bind "$top" /src --bind "$build/guest" /build \
        --bind "$guest_dir/rdma-core" /rdma-core --chdir /build --die-with-parent \
        --clearenv --setenv PATH /usr/bin:/usr/sbin --setenv LC_ALL C.UTF-8 "$@"
}
