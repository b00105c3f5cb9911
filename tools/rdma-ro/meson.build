# SPDX-License-Identifier: GPL-2.0-or-later
testbed_include = [include_directories('.'), tools_include, device_include]
testbed_libraries = [
  dependency('fmt'),
  dependency('glib-2.0', include_type: 'system'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('nlohmann_json'),
]

# Booting guests and running jobs in them. The guest tests use it too.
testbed_dep = declare_dependency(
  link_with: static_library('testbed',
    tools_common_sources,
    'fingerprint.cpp',
    'folder_copy.cpp',
    'guest.cpp',
    'host.cpp',
    'job.cpp',
    'kernel_reports.cpp',
    'log.cpp',
    'machine.cpp',
    'monitor.cpp',
    'out_folder.cpp',
    'qemu.cpp',
    'report/debug_info.cpp',
    'report/finding.cpp',
    'report/suppressions.cpp',
    'report/symbolizer.cpp',
    'report/text.cpp',
    'testbed.cpp',
    'verdict.cpp',
    include_directories: testbed_include,
    dependencies: testbed_libraries,
    override_options: quick_build,
  ),
  include_directories: testbed_include,
  dependencies: testbed_libraries,
)

# The rest of the command but for main(), so that tests/command can link it.
command_dep = declare_dependency(
  link_with: static_library('command',
    'diagnosis.cpp',
    'display.cpp',
    'option_checks.cpp',
    'records.cpp',
    'replay.cpp',
    'replay_check.cpp',
    'report/html.cpp',
    'report/junit.cpp',
    'report/rate_plot.cpp',
    'request.cpp',
    'rerun.cpp',
    'session.cpp',
    include_directories: '../../userspace', # for litmus/table.h
    cpp_args: '-DRDMA_RO_VERSION="@0@"'.format(meson.project_version()),
    dependencies: testbed_dep,
    override_options: quick_build,
  ),
  dependencies: testbed_dep,
)
