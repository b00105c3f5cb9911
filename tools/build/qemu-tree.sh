#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# Gets and patches Debian 13's QEMU, in the cache, with the firmware and the meson that it needs.
. "$(dirname "$0")/common.sh"
begin_entry "$qemu_dir"

say "Getting the source of QEMU 10.0"
suite_apt update
suite_apt source --download-only qemu
suite_apt download meson qemu-system-data seabios
quietly dpkg-source --no-check -x qemu_10.0.*.dsc source
for package in *.deb; do
    dpkg-deb -x "$package" unpacked
done
mkdir firmware
cp -L unpacked/usr/share/seabios/bios-256k.bin \
    unpacked/usr/share/qemu/{kvmvapic,linuxboot_dma,pvh}.bin firmware
mv unpacked/usr/lib/python3/dist-packages python
rm -r apt unpacked ./*.deb qemu_*

for change in "$top"/hw/rdma_ro/qemu/patches/*; do
    quietly patch -d source -p1 -i "$change"
done
cp "$top/hw/rdma_ro/qemu/devices.mak" source/configs/devices/x86_64-softmmu/rdma-ro.mak

cat >configure <<'END'
#!/bin/sh
exec ../source/configure --python=/usr/bin/python3 --target-list=x86_64-softmmu \
    --without-default-features --without-default-devices --with-devices-x86_64=rdma-ro \
    --enable-tcg --enable-kvm --enable-virtfs --enable-attr --enable-trace-backends=log \
    --disable-install-blobs --disable-docs --disable-download --disable-debug-info \
    --disable-werror --disable-fdt
END
chmod +x configure
touch complete
