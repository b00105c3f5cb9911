# SPDX-License-Identifier: GPL-2.0-or-later
verbs_common_needs = [ibverbs, dependency('fmt'), dependency('threads')]

verbs_common = declare_dependency(
  link_with: static_library('verbs-common',
    'completion_queue.cpp', 'device.cpp', 'peer.cpp', 'program.cpp', 'queue_pair.cpp', 'region.cpp',
    dependencies: verbs_common_needs,
    link_with: static_library('verbs-options', 'options.cpp',
      dependencies: dependency('CLI11'),
      override_options: quick_build,
    ),
  ),
  include_directories: userspace_include,
  dependencies: verbs_common_needs,
)
