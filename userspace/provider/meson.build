# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause

# A provider's headers are private to one release of rdma-core, so they come from its source.
rdma_core_include = include_directories('/rdma-core/build/include', is_system: true)
private_abi = meson.get_compiler('c').get_define('IBVERBS_PABI_VERSION',
  prefix: '#include <config.h>', include_directories: rdma_core_include)

shared_library('rdma_ro-rdmav' + private_abi,
  'ah.c', 'cq.c', 'device.c', 'domain.c', 'key.c', 'poll.c', 'post.c', 'qp.c', 'ring.c', 'srq.c',
  'wr.c',
  c_args: [
    '-D_GNU_SOURCE', '-Wmissing-prototypes', '-Wshadow', '-Wno-sign-compare',
    '-Wno-unused-parameter',
  ],
  include_directories: [device_include, rdma_core_include],
  dependencies: ibverbs,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: ibverbs.get_variable('libdir') / 'libibverbs',
)
install_data('rdma_ro.driver', install_dir: get_option('sysconfdir') / 'libibverbs.d')
