# SPDX-License-Identifier: GPL-2.0-or-later
# Compiled twice: into the command for the host, and into the agent for the guest.
tools_include = include_directories('..')
tools_common_sources = files(
  'channel.cpp',
  'events.cpp',
  'fd_io.cpp',
  'system.cpp',
  'topology.cpp',
)
