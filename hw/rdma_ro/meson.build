# SPDX-License-Identifier: GPL-2.0-or-later
device_sources = files(
  'core/device.cpp',
  'core/rate_history.cpp',
  'ethernet/nic.cpp',
  'link/model.cpp',
  'migration/queue_pair.cpp',
  'migration/stream.cpp',
  'pcie/engine.cpp',
  'pcie/held_writes.cpp',
  'pcie/policy.cpp',
  'transport/completions.cpp',
  'transport/congestion.cpp',
  'transport/datagram.cpp',
  'transport/dispatch.cpp',
  'transport/memory.cpp',
  'transport/port.cpp',
  'transport/receiver.cpp',
  'transport/requester.cpp',
  'transport/requester_responses.cpp',
  'transport/responder.cpp',
  'transport/response_sender.cpp',
  'transport/scheduler.cpp',
  'verbs/commands.cpp',
  'verbs/completion_queue.cpp',
  'verbs/doorbells.cpp',
  'verbs/event_queue.cpp',
  'verbs/keys.cpp',
  'verbs/page_list.cpp',
  'verbs/qp_commands.cpp',
  'verbs/queue_commands.cpp',
  'verbs/receive_queue.cpp',
  'verbs/send_request.cpp',
  'wire/frame.cpp',
  'wire/transport_header.cpp',
)
core_sources = device_sources + files(
  'core/c_api.cpp',
  'detect/attachment.cpp',
  'detect/detector.cpp',
  'detect/detector_loads.cpp',
  'detect/findings.cpp',
)
isal = dependency('libisal')

# QEMU's own build links this; see qemu/meson.build. A thin archive could not be copied there.
if get_option('side') == 'host'
  core = static_library('rdma-ro-core', core_sources, dependencies: isal, install: true)
endif
