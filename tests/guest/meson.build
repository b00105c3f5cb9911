# SPDX-License-Identifier: GPL-2.0-or-later
if get_option('side') == 'host'
  executable('guest-tests',
    'cleanup_test.cpp',
    'command_test.cpp',
    'harness/command.cpp',
    'harness/environment.cpp',
    'harness/guests.cpp',
    'outside_programs_test.cpp',
    'testbed_test.cpp',
    'usage_test.cpp',
    cpp_args: '-DRDMA_RO_COMMAND="@0@"'.format(command.full_path()),
    dependencies: [dependency('gtest', main: true), testbed_dep],
    # These tests wait for guests; optimising them only slows the build.
    override_options: ['optimization=0'],
  )
else
  subdir('programs')
endif
