# SPDX-License-Identifier: GPL-2.0-or-later
# What the unit tests and the fuzzers share.
sim_sources = files(
  'unit/sim/cpu.cpp',
  'unit/sim/guest.cpp',
  'unit/sim/memory.cpp',
  'unit/sim/network.cpp',
  'unit/sim/node.cpp',
  'unit/sim/verbs.cpp',
)
sim_include = [device_include, include_directories('.', 'unit')]
sanitize = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']

subdir('fuzz')
