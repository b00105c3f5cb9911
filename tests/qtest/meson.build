# SPDX-License-Identifier: GPL-2.0-or-later
# Read by QEMU's build, which finds this folder as tests/qtest/rdma_ro.
rdma_ro_test_driver = files('adapter.c', 'machine.c', 'pair.c', 'verbs.c')
rdma_ro_tests = files(
  'config-test.c',
  'counter-test.c',
  'fault-test.c',
  'flush-test.c',
  'link-test.c',
  'main.c',
  'property-test.c',
  'reorder-test.c',
  'setting-test.c',
  'signal-test.c',
)

# From the core, the tests use only the table of settings.
executable('rdma-ro-test', rdma_ro_test_driver, rdma_ro_tests,
           c_args: '-Werror', dependencies: [qemuutil, qos, rdma_ro_core])
