# SPDX-License-Identifier: GPL-2.0-or-later
project('rdma-ro', 'c', 'cpp',
  version: '0.1.0',
  license: 'GPL-2.0-or-later',
  meson_version: '>= 1.0',
  default_options: [
    'buildtype=debugoptimized', 'c_std=gnu11', 'cpp_std=c++20', 'warning_level=2', 'werror=true',
  ],
)

# Designated initialisers leave the other fields zero on purpose.
add_project_arguments('-Wno-missing-field-initializers', language: ['c', 'cpp'])
add_project_arguments('-Wshadow', '-Wconversion', '-Wno-sign-conversion', language: 'cpp')

# For programs that mostly wait. Optimising their templates would treble the time of a build.
quick_build = ['optimization=0', 'debug=false']

# Holds abi/, which both sides include.
device_include = include_directories('hw/rdma_ro')

if get_option('side') == 'host'
  subdir('hw/rdma_ro')

  subdir('tools/common')
  subdir('tools/rdma-ro')
  command = executable('rdma-ro', 'tools/rdma-ro/main.cpp',
    dependencies: command_dep,
    override_options: quick_build,
  )

  subdir('tests')
  subdir('tests/unit')
  subdir('tests/guest')
  subdir('tests/command')
  subdir('tests/bench')
  subdir('tests/suites')
elif get_option('side') == 'fuzz'
  subdir('hw/rdma_ro')
  subdir('tests')
else
  subdir('tools/common')
  subdir('tools/guest')
  subdir('userspace')
  subdir('tests/guest')
endif
