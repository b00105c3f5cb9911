# SPDX-License-Identifier: GPL-2.0-or-later
executable('rdma-ro-litmus',
  'bench.cpp', 'completion_rows.cpp', 'control.cpp', 'main.cpp', 'polling_rows.cpp',
  dependencies: verbs_common,
  install: true,
)
