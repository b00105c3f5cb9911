# SPDX-License-Identifier: GPL-2.0-or-later
core_sources = files(
  'base/rate_history.cpp',
  'base/settings.cpp',
  'c_api/core.cpp',
  'control/commands.cpp',
  'control/doorbells.cpp',
  'control/qp_commands.cpp',
  'control/queue_commands.cpp',
  'detect/attachment.cpp',
  'detect/detector.cpp',
  'detect/detector_loads.cpp',
  'detect/findings.cpp',
  'device/device.cpp',
  'ethernet/nic.cpp',
  'link/model.cpp',
  'migration/queue_pair.cpp',
  'migration/serializer.cpp',
  'objects/completion_queue.cpp',
  'objects/event_queue.cpp',
  'objects/invariants.cpp',
  'objects/keys.cpp',
  'objects/page_list.cpp',
  'objects/port.cpp',
  'objects/receive_queue.cpp',
  'objects/scheduler.cpp',
  'objects/send_request.cpp',
  'pcie/engine.cpp',
  'pcie/held_writes.cpp',
  'pcie/policy.cpp',
  'transport/completions.cpp',
  'transport/congestion.cpp',
  'transport/datagram.cpp',
  'transport/dispatch.cpp',
  'transport/memory.cpp',
  'transport/receiver.cpp',
  'transport/requester.cpp',
  'transport/requester_responses.cpp',
  'transport/responder.cpp',
  'transport/response_sender.cpp',
  'wire/frame.cpp',
  'wire/transport_header.cpp',
)
isal = dependency('libisal')

# QEMU's own build links this; see qemu/meson.build. A thin archive could not be copied there.
if get_option('side') == 'host'
  core = static_library('rdma-ro-core', core_sources, dependencies: isal, install: true)
endif
