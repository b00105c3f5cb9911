# SPDX-License-Identifier: GPL-2.0-or-later
executable('rdma-ro-litmus',
  'completion_scenarios.cpp', 'control.cpp', 'fixture.cpp', 'main.cpp', 'polling_scenarios.cpp',
  dependencies: verbs_common,
  install: true,
)
