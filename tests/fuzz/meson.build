# SPDX-License-Identifier: GPL-2.0-or-later
fuzz_sources = files('detector.cpp', 'ledger.cpp', 'scene.cpp', 'targets.cpp', 'watched_guest.cpp')
fuzz_targets = ['commands', 'work_requests', 'frames', 'migration_stream', 'detector']

# The unit tests replay seeded inputs. The fuzzers themselves need clang: see "make fuzz".
if get_option('side') == 'fuzz'
  instrumented = sanitize + ['-fprofile-instr-generate', '-fcoverage-mapping']
  fuzz_args = instrumented + ['-fsanitize=fuzzer-no-link', '-D_GLIBCXX_ASSERTIONS']
  fuzzed = static_library('fuzzed', core_sources, sim_sources, fuzz_sources,
    '../unit/sim/report.cpp',
    include_directories: sim_include,
    cpp_args: fuzz_args,
  )
  foreach target : fuzz_targets
    executable(target, target == 'detector' ? 'detector_main.cpp' : 'main.cpp',
      include_directories: sim_include,
      cpp_args: '-DRDMA_RO_FUZZ_TARGET=' + target,
      link_args: instrumented + '-fsanitize=fuzzer',
      link_with: fuzzed,
      dependencies: isal,
    )
  endforeach
else
  # For the linter to see.
  static_library('fuzz-main', 'detector_main.cpp', 'main.cpp',
    include_directories: sim_include,
    cpp_args: '-DRDMA_RO_FUZZ_TARGET=' + fuzz_targets[0],
    build_by_default: false,
  )
endif
