# SPDX-License-Identifier: GPL-2.0-or-later
ibverbs = dependency('libibverbs')

subdir('provider')
