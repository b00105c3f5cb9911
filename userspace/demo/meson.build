# SPDX-License-Identifier: GPL-2.0-or-later
executable('rdma-ro-demo', 'demo.cpp', 'setpci.cpp',
  dependencies: [verbs_common, dependency('glib-2.0')],
  install: true,
)
