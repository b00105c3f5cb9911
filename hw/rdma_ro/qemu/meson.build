# SPDX-License-Identifier: GPL-2.0-or-later
# Read by QEMU's build, which finds the core's archive beside this file.
rdma_ro_core = declare_dependency(
  link_args: [meson.current_source_dir() / 'librdma-ro-core.a', '-lisal', '-lstdc++'])

system_ss.add(when: 'CONFIG_RDMA_RO', if_true: [
  files('bars.c', 'config.c', 'detect.c', 'device.c', 'dma.c', 'migration.c', 'net.c',
        'observer.c', 'properties.c', 'run.c', 'settings.c', 'steal.c', 'watch.c'),
  rdma_ro_core,
])
specific_ss.add(when: 'CONFIG_RDMA_RO', if_true: files('cpu.c'))
