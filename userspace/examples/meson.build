# SPDX-License-Identifier: GPL-2.0-or-later
# Not installed, which would strip them of their debug information.
foreach name : [
  'early_reuse', 'flag_after_data', 'last_byte', 'overwrite', 'reply_first', 'sender_completion',
  'unfenced_send',
]
  executable(name, name + '.cpp', dependencies: verbs_common, override_options: ['debug=true'])
endforeach
