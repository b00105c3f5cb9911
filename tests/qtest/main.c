/*
 * rdma-ro qtests: the real binary, on a stepped virtual clock
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "tests.h"

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_config_tests();
    add_property_tests();
    add_setting_tests();
    add_reorder_tests();
    add_signal_tests();
    add_flush_tests();
    add_counter_tests();
    add_fault_tests();
    add_link_tests();
    return g_test_run();
}
