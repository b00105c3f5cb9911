# SPDX-License-Identifier: GPL-2.0-or-later
ibverbs = dependency('libibverbs')
userspace_include = include_directories('.')

subdir('provider')
subdir('common')
subdir('demo')
subdir('examples')
subdir('litmus')

