# SPDX-License-Identifier: GPL-2.0-or-later
# The command's logic, linked in. Nothing here needs QEMU or a guest.
command_tests = files(
  'diagnosis_test.cpp',
  'options_test.cpp',
  'out_folder_test.cpp',
  'records_test.cpp',
  'reports_test.cpp',
  'suppressions_test.cpp',
  'symbolizer_test.cpp',
  'topology_test.cpp',
  'verdict_test.cpp',
)

command_test_program = executable('command-tests', command_tests, 'samples.cpp',
  dependencies: [command_dep, gtest, test_files],
  override_options: quick_build,
)
