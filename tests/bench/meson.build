# SPDX-License-Identifier: GPL-2.0-or-later
executable('guest-bench', 'machine_limits.cpp', 'overhead.cpp', 'speed.cpp',
  dependencies: [guest_harness, isal],
  override_options: ['optimization=1', 'debug=false'],
  build_by_default: false,
)

executable('core-bench', 'core.cpp', sim_sources,
  include_directories: sim_include,
  link_with: core,
  dependencies: [dependency('benchmark'), isal],
  build_by_default: false,
)
