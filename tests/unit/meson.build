# SPDX-License-Identifier: GPL-2.0-or-later
gtest = declare_dependency(
  link_with: static_library('gtest-main', '../main.cpp', override_options: quick_build),
  dependencies: dependency('gtest'),
)
fmt = dependency('fmt')

litmus_sources = files('litmus/run.cpp', 'litmus/scenarios.cpp', 'litmus/trial.cpp')
# For litmus/table.h, which the litmus program shares.
litmus_include = [sim_include, include_directories('../../userspace')]
ordering_sources = files(
  'checker/checker.cpp',
  'checker/record.cpp',
  'ordering/bare_engine.cpp',
  'ordering/recorder.cpp',
  'ordering/traffic.cpp',
  'ordering/workload.cpp',
)
detector_sources = files('detector/program.cpp', 'detector/stage.cpp')

unit_tests = files(
  'capture_test.cpp',
  'checker_test.cpp',
  'congestion_test.cpp',
  'delivery_test.cpp',
  'detector/doubts_test.cpp',
  'detector/idioms_test.cpp',
  'detector/landing_test.cpp',
  'detector/limits_test.cpp',
  'detector/loopback_test.cpp',
  'detector/overwrite_test.cpp',
  'detector/posts_test.cpp',
  'detector/readers_test.cpp',
  'detector/report_test.cpp',
  'detector/shapes_test.cpp',
  'engine_test.cpp',
  'footprint_test.cpp',
  'forwarding_test.cpp',
  'fuzz_test.cpp',
  'invariants_test.cpp',
  'keys_test.cpp',
  'lateness_test.cpp',
  'link_test.cpp',
  'litmus/manual_test.cpp',
  'litmus_test.cpp',
  'migration_test.cpp',
  'queues_test.cpp',
  'settings_test.cpp',
  'transport_test.cpp',
  'unreliable_test.cpp',
  'wire_test.cpp',
)

checked = sanitize + ['-D_GLIBCXX_ASSERTIONS', '-g1']
checked_core = static_library('checked-core', core_sources, sim_sources, 'sim/report.cpp',
  include_directories: sim_include,
  cpp_args: checked,
  override_options: ['optimization=1', 'debug=false'],
  build_by_default: false,
)

# The tests themselves are not optimised: with sanitizers, that takes longer than it saves.
unit_test_program = executable('unit-tests',
  unit_tests, detector_sources, litmus_sources, ordering_sources, fuzz_sources,
  include_directories: litmus_include,
  cpp_args: checked + '-DRDMA_RO_UNIT_DATA="@0@/data"'.format(meson.current_source_dir()),
  link_args: sanitize,
  link_with: checked_core,
  dependencies: [dependency('glib-2.0', include_type: 'system'), fmt, gtest, isal],
  override_options: ['optimization=0', 'debug=false'],
  build_by_default: false,
)

executable('litmus-soak', 'litmus/soak.cpp', litmus_sources, sim_sources,
  include_directories: litmus_include,
  link_with: core,
  dependencies: [fmt, isal],
  override_options: ['debug=false'],
  build_by_default: false,
)
