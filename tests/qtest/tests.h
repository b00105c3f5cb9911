/*
 * rdma-ro qtests: the groups of tests
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef RDMA_RO_TEST_TESTS_H
#define RDMA_RO_TEST_TESTS_H

/* Adds a test for each element of an array of structures that have a name. */
#define ADD_CASES(group, cases, function) \
    do { \
        for (size_t i = 0; i < ARRAY_SIZE(cases); i++) { \
            g_autofree char *path = \
                g_strconcat(group, "/", (cases)[i].name, NULL); \
            qtest_add_data_func(path, &(cases)[i], function); \
        } \
    } while (0)

void add_config_tests(void);
void add_counter_tests(void);
void add_fault_tests(void);
void add_flush_tests(void);
void add_link_tests(void);
void add_property_tests(void);
void add_reorder_tests(void);
void add_setting_tests(void);
void add_signal_tests(void);

#endif
