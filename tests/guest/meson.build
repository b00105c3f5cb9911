# SPDX-License-Identifier: GPL-2.0-or-later
if get_option('side') == 'host'
  # The part of the harness that tests/command uses too.
  test_files = declare_dependency(
    link_with: static_library('test-files', 'harness/files.cpp',
      cpp_args: '-DRDMA_RO_SOURCE="@0@"'.format(meson.project_source_root()),
      dependencies: testbed_dep,
      override_options: quick_build,
    ),
    include_directories: '.',
  )

  guest_harness = declare_dependency(
    link_with: static_library('guest-harness',
      'harness/command.cpp', 'harness/environment.cpp', 'harness/findings.cpp',
      'harness/guests.cpp', 'harness/storage.cpp',
      cpp_args: '-DRDMA_RO_COMMAND="@0@"'.format(command.full_path()),
      dependencies: [gtest, testbed_dep],
      override_options: quick_build,
    ),
    dependencies: [gtest, test_files, testbed_dep],
  )

  # In the order that they run in. Within one process, neighbours can share a boot.
  guest_tests = files(
    'usage_test.cpp',
    'command_test.cpp',
    'own_kernel_test.cpp',
    'cleanup_test.cpp',
    'install_test.cpp',
    'proxy_test.cpp',
    'reports_test.cpp',
    'testbed_test.cpp',
    'outside_programs_test.cpp',
    'middleware_test.cpp',
    'python_test.cpp',
    'detector_test.cpp',
    'shapes_test.cpp',
    'examples_test.cpp',
    'adapter_test.cpp',
    'driver_test.cpp',
    'link_test.cpp',
    'verbs_test.cpp',
    'storage_test.cpp',
    'dma_test.cpp',
    'litmus_test.cpp',
    'fault_test.cpp',
    'migration_test.cpp',
    'bad_link_test.cpp',
  )

  guest_test_program = executable('guest-tests', guest_tests,
    dependencies: guest_harness,
    override_options: quick_build,
  )

  executable('package-tests', 'package_test.cpp',
    dependencies: guest_harness,
    override_options: quick_build,
  )
else
  subdir('programs')
endif
