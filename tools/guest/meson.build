# SPDX-License-Identifier: GPL-2.0-or-later
executable('rdma-ro-agent',
  'agent/listeners.cpp',
  'agent/main.cpp',
  'agent/network.cpp',
  'agent/process.cpp',
  'agent/setup.cpp',
  'shared/channel.cpp',
  'shared/events.cpp',
  'shared/streams.cpp',
  'shared/system.cpp',
  dependencies: [
    dependency('fmt'),
    dependency('glib-2.0', include_type: 'system'),
    dependency('libnl-3.0', include_type: 'system'),
  ],
  install: true,
  install_dir: get_option('libexecdir'),
)
