# SPDX-License-Identifier: GPL-2.0-or-later
# Not installed: the tests run these from the shared folder.
executable('verbs-test',
  'verbs/arena.cpp', 'verbs/errors.cpp', 'verbs/main.cpp', 'verbs/sequences.cpp',
  'verbs/transfers.cpp',
  dependencies: verbs_common,
)
executable('provider-test', 'provider_test.cpp', dependencies: verbs_common)
