# SPDX-License-Identifier: GPL-2.0-or-later
# The agent is the initramfs's init. It is static, because under emulation each shared library
# slows the boot.
executable('rdma-ro-agent',
  'agent/interface.cpp',
  'agent/kernel_log.cpp',
  'agent/listeners.cpp',
  'agent/main.cpp',
  'agent/mappings.cpp',
  'agent/modules.cpp',
  'agent/network.cpp',
  'agent/process.cpp',
  'agent/root.cpp',
  'agent/setup.cpp',
  tools_common_sources,
  include_directories: tools_include,
  cpp_args: '-DFMT_HEADER_ONLY',
  dependencies: [
    dependency('glib-2.0', include_type: 'system', static: true),
    dependency('libnl-3.0', include_type: 'system', static: true),
  ],
  link_args: ['-static', '-Wl,--gc-sections', '-Wl,--no-warnings'],
  override_options: ['optimization=1'],
)
