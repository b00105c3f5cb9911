/*
 * rdma-ro qtests: a QEMU with adapters behind root ports
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "tests/qtest/libqos/malloc-pc.h"
#include "tests/qtest/libqos/pci-pc.h"
#include "machine.h"

char *machine_base_options(void)
{
    g_autofree char *folder = g_path_get_dirname(g_getenv("QTEST_QEMU_BINARY"));
    g_autofree char *quoted = g_shell_quote(folder);

    return g_strdup_printf(
        "-machine q35 -nodefaults -L %s/firmware "
        "-global ICH9-LPC.acpi-pci-hotplug-with-bridge-support=off",
        quoted);
}

void machine_start(Machine *m, int adapters, const char *properties,
                   const char *netdev)
{
    g_autofree char *base = machine_base_options();
    g_autoptr(GString) options = g_string_new(base);

    for (int n = 0; n < adapters; n++) {
        g_string_append_printf(
            options,
            " -netdev %s,id=link%d"
            " -device pcie-root-port,id=port%d,chassis=%d,addr=%d"
            " -device "
            "rdma-ro,id=adapter%d,bus=port%d,netdev=link%d,seed=%u%s%s",
            netdev ?: "hubport,hubid=0", n, n, n, ROOT_PORT_SLOT(n), n, n, n,
            (uint32_t)g_test_rand_int(), *properties ? "," : "", properties);
    }
    m->qts = qtest_init(options->str);
    pc_alloc_init(&m->alloc, m->qts, ALLOC_NO_FLAGS);
    m->bus = qpci_new_pc(m->qts, &m->alloc);
}

void machine_stop(Machine *m)
{
    siginfo_t info;

    qpci_free_pc(m->bus);
    alloc_destroy(&m->alloc);

    /*
     * If QEMU has not exited yet, qtest_quit() sleeps for longer than a whole
     * test takes. So wait for the exit here, and leave the reaping to it.
     */
    kill(qtest_pid(m->qts), SIGTERM);
    waitid(P_PID, qtest_pid(m->qts), &info, WEXITED | WNOWAIT);
    qtest_quit(m->qts);
}

uint64_t machine_alloc(Machine *m, size_t size)
{
    return guest_alloc(&m->alloc, size);
}

uint8_t *machine_fill(Machine *m, uint64_t address, size_t size)
{
    uint8_t *bytes = g_malloc(size);

    for (size_t i = 0; i < size; i++) {
        bytes[i] = g_test_rand_int_range(1, 256);
    }
    qtest_bufwrite(m->qts, address, bytes, size);
    return bytes;
}
