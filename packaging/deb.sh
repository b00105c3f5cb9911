#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Packs a built checkout into build/deb: the command for this host, the driver and the provider for Debian 13.
# shellcheck disable=SC2016
. "$(dirname "$0")/../tools/build/common.sh"
umask 022

templates=$top/packaging/debian
version=$("$build/rdma-ro" --version | cut -d' ' -f2)
maintainer='Rdmaro maintainers <maintainers@users.noreply.rdmaro.example>'

guest_query() { dpkg-query --admindir="$guest_dir/root/var/lib/dpkg" --show --showformat "$@"; }

# Copies a template into the package, with the version filled in.
fill() {
    sed "s/@VERSION@/$version/" "$templates/$1" | install -D --mode="$3" /dev/stdin "$2"
}

# Packs the folder of the given name, with the given copyright file. The rest are variables for "control".
pack() {
    local name=$1 documents=$1/usr/share/doc/$1 copyright=$2
    shift 2
    mkdir -p "$name/DEBIAN" "$documents"
    cp "$templates/$copyright" "$documents/copyright"
    gzip -9n <"$top/CHANGELOG.md" >"$documents/changelog.gz"
    chmod -R u=rwX,go=rX "$name"
    dpkg-gencontrol -p"$name" -P"$name" "$@"
    quietly dpkg-deb --root-owner-group -Zzstd -z1 --build "$name" ..
}

# Debian's source packages for all that is in the package and is not ours.
sources() {
    echo "qemu=$(dpkg-parsechangelog -l "$qemu_dir/source/debian/changelog" -S Version)"
    echo "seabios=$(strings "$runtime/firmware/bios-256k.bin" | sed -n 's/.*-debian-//p' | sort -u)"
    guest_query '${source:Package}=${source:Version}\n' | sort -u
}

pack_command() {
    local documents=rdma-ro/usr/share/doc/rdma-ro
    local programs=(rdma-ro/usr/lib/rdma-ro/{rdma-ro,runtime/qemu-system-x86_64})
    DESTDIR=rdma-ro PREFIX=/usr "$top/packaging/install.sh"
    strip "${programs[@]}"
    gzip -9n rdma-ro/usr/share/man/man1/rdma-ro.1
    rm "$documents/CHANGELOG.md"
    sources >"$documents/sources"
    tar --create --gzip --owner=0 --group=0 --file="$documents/source.tar.gz" -C "$top" \
        {CHANGELOG,README}.md COPYING Makefile meson.build meson_options.txt \
        docs guest-driver hw packaging tests tools userspace
    quietly dpkg-shlibdeps "${programs[@]}"
    pack rdma-ro rdma-ro.copyright
}

pack_driver() {
    local source=rdma-ro-dkms/usr/src/rdma-ro-$version
    mkdir -p "$source"
    rsync --recursive --relative --exclude='.*' "$top"/./{guest-driver,hw/rdma_ro/abi} "$source"
    fill dkms.conf "$source/dkms.conf" 644
    fill rdma-ro-dkms.postinst rdma-ro-dkms/DEBIAN/postinst 755
    fill rdma-ro-dkms.prerm rdma-ro-dkms/DEBIAN/prerm 755
    pack rdma-ro-dkms guest.copyright
}

pack_provider() {
    mkdir -p rdma-ro-provider/DEBIAN
    rsync --recursive --relative "$build"/guest/stage/./{etc/libibverbs.d,usr/lib/*/libibverbs} rdma-ro-provider
    echo /etc/libibverbs.d/rdma_ro.driver >rdma-ro-provider/DEBIAN/conffiles
    pack rdma-ro-provider guest.copyright -Vlibc="$(guest_query '${source:Upstream-Version}' libc6)" \
        -Vrdma-core="$(guest_query '${source:Upstream-Version}' libibverbs1)"
}

rm -rf "$build/deb"
mkdir -p "$build/deb/work/debian"
cd "$build/deb/work"
# dpkg's tools take the version from a changelog.
sed "s/@MAINTAINER@/$maintainer/" "$templates/control" >debian/control
printf 'rdma-ro (%s) unstable; urgency=medium\n\n  * See CHANGELOG.md.\n\n -- %s  %s\n' \
    "$version" "$maintainer" "$(date --rfc-email)" >debian/changelog
pack_driver
pack_provider
pack_command
cd ..
rm -r work
du --apparent-size --human-readable "$PWD"/*.deb
