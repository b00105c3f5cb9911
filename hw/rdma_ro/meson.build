# SPDX-License-Identifier: GPL-2.0-or-later
core_sources = files(
  'core/c_api.cpp',
  'core/device.cpp',
  'ethernet/nic.cpp',
  'pcie/engine.cpp',
  'pcie/held_writes.cpp',
  'pcie/policy.cpp',
  'transport/completions.cpp',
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
isal = dependency('libisal')

# QEMU's own build links this; see qemu/meson.build. A thin archive could not be copied there.
core = static_library('rdma-ro-core', core_sources, dependencies: isal, install: true)
