# SPDX-License-Identifier: GPL-2.0-or-later
# What "meson test" runs. The suites qtest and guest need QEMU and the guest, which make builds.
fs = import('fs')

# meson would have glibc fill all memory that QEMU allocates or frees.
plain_malloc = {'MALLOC_PERTURB_': '0'}

# The time limits only end a hang, so they leave room for a slow and busy host.
foreach suite, plan : {
  'unit': {'program': unit_test_program, 'sources': unit_tests, 'minutes': 20},
  'command': {'program': command_test_program, 'sources': command_tests, 'minutes': 10},
  'guest': {'program': guest_test_program, 'sources': guest_tests, 'minutes': 60},
}
  foreach source : plan['sources']
    test(fs.stem(source), plan['program'],
      args: ['--file', fs.name(source)],
      depends: suite == 'guest' ? command : [],
      env: plain_malloc,
      is_parallel: suite != 'guest',
      protocol: 'gtest',
      suite: suite,
      timeout: 60 * plan['minutes'],
    )
  endforeach
endforeach

test('layers', find_program('../lint/layers-test.sh'), suite: 'unit', timeout: 600)

test('qtests', find_program('../qtest/run.sh'),
  args: meson.project_build_root(),
  env: plain_malloc,
  protocol: 'tap',
  suite: 'qtest',
  timeout: 1200,
)
