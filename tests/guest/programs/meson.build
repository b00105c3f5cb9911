# SPDX-License-Identifier: GPL-2.0-or-later
# Not installed: the tests run these from the shared folder.
executable('verbs-test',
  'verbs/arena.cpp', 'verbs/errors.cpp', 'verbs/main.cpp', 'verbs/sequences.cpp',
  'verbs/transfers.cpp',
  dependencies: verbs_common,
)
executable('provider-test', 'provider_test.cpp', dependencies: verbs_common)
executable('limits-test', 'limits_test.cpp', dependencies: verbs_common)
executable('events-test', 'events_test.cpp', dependencies: [verbs_common, dependency('glib-2.0')])
executable('isolation-test', 'isolation_test.cpp',
  include_directories: device_include, dependencies: verbs_common,
)
executable('own-key', 'own_key.cpp', dependencies: verbs_common)
executable('busy-lines', 'busy_lines.cpp', dependencies: verbs_common)
executable('traffic', 'traffic.cpp', dependencies: verbs_common)
executable('timestamps-test', 'timestamps_test.cpp', dependencies: verbs_common)
executable('data-in-order', 'data_in_order.cpp', dependencies: verbs_common)
executable('mpi-test', 'mpi_test.cpp',
  dependencies: [dependency('fmt'), dependency('ompi-c', include_type: 'system')],
)
executable('restore-state', 'restore_state.cpp', dependencies: verbs_common)
executable('readers', 'readers.cpp', dependencies: verbs_common, override_options: ['debug=true'])
executable('shapes',
  'shapes/main.cpp', 'shapes/plan.cpp', 'shapes/receiver.cpp', 'shapes/sender.cpp',
  # Lines are enough, and the host fetches the whole file for each finding.
  dependencies: verbs_common, cpp_args: '-g1',
)
executable('idioms',
  'idioms/discarding.cpp', 'idioms/mailbox.cpp', 'idioms/main.cpp', 'idioms/waiting.cpp',
  dependencies: verbs_common, override_options: ['debug=true'],
)
executable('landed-reads', 'landed_reads.cpp', dependencies: verbs_common)

# Debian's riostream is stripped. This is the same source, with its line numbers.
executable('riostream',
  '/rdma-core/librdmacm/examples/riostream.c', '/rdma-core/librdmacm/examples/common.c',
  include_directories: rdma_core_include,
  dependencies: [ibverbs, dependency('librdmacm')],
  override_options: ['debug=true', 'warning_level=0'],
)

custom_target('modules',
  input: ['../module/Kbuild', '../module/completions.c', '../module/last_byte.c', '../module/ib_leak.c'],
  output: ['completions.ko', 'last_byte.ko', 'ib_leak.ko'],
  command: ['sh', '-ec', '''
    work=$1 out=$2
    shift 2
    mkdir -p "$work" && cp "$@" "$work"
    make -s -C /usr/lib/modules/*/build M="$PWD/$work" W=1 KCFLAGS=-Werror modules
    cp "$work"/*.ko "$out"''', 'sh', '@PRIVATE_DIR@', '@OUTDIR@', '@INPUT@'],
  build_by_default: true,
)
