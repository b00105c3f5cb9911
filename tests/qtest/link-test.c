/*
 * rdma-ro qtests: the link, with the test at its other end
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/bswap.h"
#include "qemu/sockets.h"
#include "qemu/units.h"
#include "tests.h"
#include "verbs.h"

#define RING_DEPTH 4096
#define FRAME_SIZE 9014
#define BATCH 16
#define INTERRUPT_DATA 0xe7e7

/*
 * The last word of the BTH, which follows the Ethernet, IPv4 and UDP headers.
 */
#define PSN_OFFSET (14 + 20 + 8 + 8)
#define PSN_MASK 0xffffff

typedef struct rdma_ro_frame_descriptor Descriptor;

typedef struct Link {
    Machine machine;
    Adapter adapter;
    int socket;
    Ring sends;
    Ring receives;
    /* Random bytes in guest RAM, and a copy. Frame n starts at offset n. */
    uint64_t frames;
    uint8_t *frame_bytes;
} Link;

static void connect_socket(Link *l, const char *properties)
{
    g_autofree char *folder = g_dir_make_tmp("rdma-ro-test-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "link", NULL);
    g_autofree char *netdev =
        g_strdup_printf("stream,server=on,addr.type=unix,addr.path=%s", path);
    struct timeval patience = { .tv_sec = 60 };

    machine_start(&l->machine, 1, properties, netdev);
    /* QEMU starts to listen in a thread of its own. */
    WAIT_UNTIL((l->socket = unix_connect(path, NULL)) >= 0);
    qtest_qmp_eventwait(l->machine.qts, "NETDEV_STREAM_CONNECTED");
    g_assert_no_errno(setsockopt(l->socket, SOL_SOCKET, SO_RCVTIMEO, &patience,
                                 sizeof(patience)));
    g_assert_no_errno(unlink(path));
    g_assert_no_errno(rmdir(folder));
}

static Link *link_new(const char *properties)
{
    Link *l = g_new0(Link, 1);
    Adapter *a = &l->adapter;
    Command start = { .opcode = RDMA_RO_CMD_START_ETHERNET };

    connect_socket(l, properties);
    adapter_probe(a, &l->machine, 0);
    start.ethernet.send =
        adapter_new_ring(a, &l->sends, RING_DEPTH, sizeof(Descriptor));
    start.ethernet.receive =
        adapter_new_ring(a, &l->receives, RING_DEPTH, sizeof(Descriptor));
    adapter_command(a, start);

    l->frames = machine_alloc(&l->machine, RING_DEPTH + FRAME_SIZE);
    l->frame_bytes =
        machine_fill(&l->machine, l->frames, RING_DEPTH + FRAME_SIZE);
    return l;
}

static void link_free(Link *l)
{
    machine_stop(&l->machine);
    close(l->socket);
    g_free(l->frame_bytes);
    g_free(l);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link, link_free)

/* On a stream netdev, each frame follows its length. */
static size_t read_frame(Link *l, uint8_t frame[FRAME_SIZE])
{
    uint32_t size;

    g_assert_cmpint(recv(l->socket, &size, 4, MSG_WAITALL), ==, 4);
    size = be32_to_cpu(size);
    g_assert_cmpuint(size, <=, FRAME_SIZE);
    g_assert_cmpint(recv(l->socket, frame, size, MSG_WAITALL), ==, size);
    return size;
}

static void write_frame(Link *l, const uint8_t *frame, size_t size)
{
    uint32_t prefix = cpu_to_be32(size);

    g_assert_cmpint(qemu_write_full(l->socket, &prefix, 4), ==, 4);
    g_assert_cmpint(qemu_write_full(l->socket, frame, size), ==, size);
}

static void post_frames(Link *l, int count)
{
    for (int n = 0; n < count; n++) {
        Descriptor descriptor = { l->frames + l->sends.index, FRAME_SIZE };

        g_assert_cmpuint(l->sends.index, <, RING_DEPTH);
        ring_put(&l->adapter, &l->sends, &descriptor, sizeof(descriptor));
    }
    adapter_doorbell(&l->adapter, RDMA_RO_DRIVER_DOORBELL_PAGE,
                     RDMA_RO_DB_ETHERNET_SEND, 0, l->sends.index);
}

static uint32_t returned_length(Link *l, Ring *ring, uint32_t index)
{
    WAIT_UNTIL(ring_has(&l->adapter, ring, index));
    return qtest_readl(l->machine.qts,
                       ring_entry(ring, index) + offsetof(Descriptor, length));
}

static void expect_posted_frames(Link *l)
{
    uint8_t frame[FRAME_SIZE];

    for (uint32_t index = 0; index < l->sends.index; index++) {
        size_t size = read_frame(l, frame);

        g_assert_cmpmem(frame, size, l->frame_bytes + index, FRAME_SIZE);
        g_assert_cmpuint(returned_length(l, &l->sends, index), ==, FRAME_SIZE);
    }
}

static void expect_frame_is_received(Link *l)
{
    uint8_t frame[100] = ADAPTER_MAC(0), received[sizeof(frame)];
    Descriptor buffer = { machine_alloc(&l->machine, FRAME_SIZE), FRAME_SIZE };

    ring_put(&l->adapter, &l->receives, &buffer, sizeof(buffer));
    adapter_doorbell(&l->adapter, RDMA_RO_DRIVER_DOORBELL_PAGE,
                     RDMA_RO_DB_ETHERNET_RECEIVE, 0, l->receives.index);
    memcpy(frame + 6, l->frame_bytes, sizeof(frame) - 6);
    write_frame(l, frame, sizeof(frame));

    g_assert_cmpuint(returned_length(l, &l->receives, l->receives.index - 1),
                     ==, sizeof(frame));
    qtest_bufread(l->machine.qts, buffer.address, received, sizeof(received));
    g_assert_cmpmem(received, sizeof(received), frame, sizeof(frame));
}

/* Returns where the vector's message will go. */
static uint64_t catch_interrupt(Link *l, enum rdma_ro_vector vector)
{
    uint64_t address = machine_alloc(&l->machine, sizeof(uint32_t));

    adapter_aim_vector(&l->adapter, vector, address, INTERRUPT_DATA);
    adapter_mask_vector(&l->adapter, vector, false);
    return address;
}

static void test_send(void)
{
    g_autoptr(Link) l = link_new("");
    uint64_t interrupt = catch_interrupt(l, RDMA_RO_VECTOR_ETHERNET);

    post_frames(l, 1);
    expect_posted_frames(l);
    g_assert_cmphex(qtest_readl(l->machine.qts, interrupt), ==, INTERRUPT_DATA);
}

static void test_receive(void)
{
    g_autoptr(Link) l = link_new("");
    uint64_t interrupt = catch_interrupt(l, RDMA_RO_VECTOR_ETHERNET);
    const uint8_t early[60] = ADAPTER_MAC(0);

    write_frame(l, early, sizeof(early));
    WAIT_UNTIL(adapter_counter(&l->adapter, "rx_ethernet_dropped") == 1);
    g_assert_cmphex(qtest_readl(l->machine.qts, interrupt), ==, 0);

    expect_frame_is_received(l);
    /* The interrupt comes from a BH, some time after the frame. */
    WAIT_UNTIL(qtest_readl(l->machine.qts, interrupt) == INTERRUPT_DATA);
}

static void test_empty_frame(void)
{
    g_autoptr(Link) l = link_new("");

    write_frame(l, l->frame_bytes, 0);
    expect_frame_is_received(l);
}

static bool link_has_filled(Link *l)
{
    return adapter_counter(&l->adapter, "tx_link_full") > 0;
}

static void fill_with_frames(Link *l)
{
    while (!link_has_filled(l)) {
        post_frames(l, BATCH);
    }
    post_frames(l, BATCH);
}

static void test_full_ethernet(void)
{
    g_autoptr(Link) l = link_new("");

    fill_with_frames(l);
    /* Two adapters that stopped receiving when full would deadlock. */
    expect_frame_is_received(l);
    g_assert_false(ring_has(&l->adapter, &l->sends, l->sends.index - BATCH));
    expect_posted_frames(l);
}

/* With UC and the strict profile, only a full link can delay a packet. */
static void test_full_roce(void)
{
    const size_t size = 256 * KiB;
    g_autoptr(Link) l = link_new("profile=strict");
    struct rdma_ro_sge from = { machine_alloc(&l->machine, size), size,
                                create_physical_key(&l->adapter) };
    uint8_t frame[FRAME_SIZE];
    uint32_t packets = 0;
    QueuePair qp;

    qp_create(&qp, &l->adapter, RDMA_RO_QP_UC, 1);
    for (bool full = false; !full; packets += size / PATH_MTU) {
        WAIT_UNTIL((full = link_has_filled(l)) ||
                   adapter_counter(&l->adapter, "tx_roce_packets") == packets);
        qp_post_write(&qp, from, 0, 0);
    }
    expect_frame_is_received(l);
    assert_counter(&l->adapter, "tx_roce_packets", <=,
                   packets - size / PATH_MTU);

    for (uint32_t psn = 0; psn < packets; psn++) {
        g_assert_cmpuint(read_frame(l, frame), >, PATH_MTU);
        g_assert_cmpuint(ldl_be_p(frame + PSN_OFFSET) & PSN_MASK, ==, psn);
    }
}

static void set_link(Link *l, bool up)
{
    Command query = { .opcode = RDMA_RO_CMD_QUERY_DEVICE };
    Adapter *a = &l->adapter;

    qtest_qmp_assert_success(
        a->qts,
        "{ 'execute': 'set_link',"
        "  'arguments': { 'name': 'adapter0', 'up': %i } }",
        up);
    g_assert_cmpuint(adapter_take_event(a).type, ==, RDMA_RO_EVENT_LINK);
    g_assert_cmphex(adapter_command(a, query).device_flags &
                        RDMA_RO_DEVICE_LINK_UP,
                    ==, up ? RDMA_RO_DEVICE_LINK_UP : 0);
}

static void test_down_and_up(void)
{
    g_autoptr(Link) l = link_new("");

    set_link(l, false);
    set_link(l, true);
    post_frames(l, 1);
    expect_posted_frames(l);
}

/* QEMU discards what waits in a netdev's queue when the VM stops. */
static void test_full_then_stopped(void)
{
    g_autoptr(Link) l = link_new("");
    uint8_t frame[FRAME_SIZE];
    uint32_t last;

    fill_with_frames(l);
    last = l->sends.index - 1;
    qtest_qmp_assert_success(l->machine.qts, "{ 'execute': 'stop' }");
    g_assert_false(ring_has(&l->adapter, &l->sends, last));
    qtest_qmp_assert_success(l->machine.qts, "{ 'execute': 'cont' }");
    do {
        g_assert_cmpuint(read_frame(l, frame), ==, FRAME_SIZE);
    } while (memcmp(frame, l->frame_bytes + last, FRAME_SIZE) != 0);
}

static void test_full_then_closed(void)
{
    g_autoptr(Link) l = link_new("");

    fill_with_frames(l);
    g_assert_false(ring_has(&l->adapter, &l->sends, l->sends.index - 1));
    shutdown(l->socket, SHUT_RDWR);
    WAIT_UNTIL(ring_has(&l->adapter, &l->sends, l->sends.index - 1));
}

void add_link_tests(void)
{
    qtest_add_func("rdma-ro/link/send", test_send);
    qtest_add_func("rdma-ro/link/receive", test_receive);
    qtest_add_func("rdma-ro/link/empty-frame", test_empty_frame);
    qtest_add_func("rdma-ro/link/down-and-up", test_down_and_up);
    qtest_add_func("rdma-ro/link/full/ethernet", test_full_ethernet);
    qtest_add_func("rdma-ro/link/full/roce", test_full_roce);
    qtest_add_func("rdma-ro/link/full/then-stopped", test_full_then_stopped);
    qtest_add_func("rdma-ro/link/full/then-closed", test_full_then_closed);
}
