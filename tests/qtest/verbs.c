/*
 * rdma-ro qtests: a driver for keys and queue pairs
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "verbs.h"

#define SEND_STRIDE 128
#define WRITABLE (RDMA_RO_ACCESS_LOCAL_WRITE | RDMA_RO_ACCESS_REMOTE_WRITE)

static uint32_t create_key(Adapter *a, struct rdma_ro_cmd_key key)
{
    adapter_command(a, (Command){ .opcode = RDMA_RO_CMD_CREATE_KEY,
                                  .object = ++a->keys,
                                  .key = key });
    return a->keys << RDMA_RO_KEY_TAG_BITS;
}

uint32_t create_region(Adapter *a, uint64_t base, size_t size, bool relaxed)
{
    struct rdma_ro_cmd_key key = {
        .kind = RDMA_RO_KEY_REGION,
        .access = WRITABLE | (relaxed ? RDMA_RO_ACCESS_RELAXED : 0),
        .address = base,
        .length = size,
        .pages = adapter_list_pages(a, base, size),
    };

    return create_key(a, key);
}

uint32_t create_physical_key(Adapter *a)
{
    return create_key(a, (struct rdma_ro_cmd_key){ .kind = RDMA_RO_KEY_PHYSICAL,
                                                   .access = WRITABLE });
}

static void qp_move(QueuePair *qp, enum rdma_ro_qp_state state,
                    struct rdma_ro_cmd_modify_qp changes)
{
    changes.fields |= RDMA_RO_QPF_STATE;
    changes.state = state;
    adapter_command(qp->adapter, (Command){ .opcode = RDMA_RO_CMD_MODIFY_QP,
                                            .object = QP_NUMBER,
                                            .modify_qp = changes });
}

static void qp_connect(QueuePair *qp, int peer)
{
    struct rdma_ro_cmd_modify_qp path = {
        .fields = RDMA_RO_QPF_ACCESS | RDMA_RO_QPF_ADDRESS |
                  RDMA_RO_QPF_PATH_MTU | RDMA_RO_QPF_REMOTE_QPN,
        .access = RDMA_RO_ACCESS_REMOTE_WRITE,
        .address = { ADAPTER_GID(peer), ADAPTER_MAC(peer), .hop_limit = 1 },
        .path_mtu = PATH_MTU,
        .remote_qpn = QP_NUMBER,
    };

    qp_move(qp, RDMA_RO_QPS_INIT, path);
    qp_move(
        qp, RDMA_RO_QPS_RTR,
        (struct rdma_ro_cmd_modify_qp){ .fields = RDMA_RO_QPF_RECEIVE_PSN });
    qp_move(qp, RDMA_RO_QPS_RTS,
            (struct rdma_ro_cmd_modify_qp){ .fields = RDMA_RO_QPF_SEND_PSN });
}

void qp_create(QueuePair *qp, Adapter *a, enum rdma_ro_qp_type type, int peer)
{
    struct rdma_ro_cmd_cq cq = {
        .ring = adapter_new_ring(a, &qp->completions, QUEUE_DEPTH,
                                 sizeof(struct rdma_ro_cqe)),
        .doorbell_page = QP_DOORBELL_PAGE,
    };
    struct rdma_ro_cmd_qp queues = {
        .send = adapter_new_ring(a, &qp->sends, QUEUE_DEPTH, SEND_STRIDE),
        .receive = adapter_new_ring(a, &qp->receives, QUEUE_DEPTH,
                                    sizeof(struct rdma_ro_receive_wqe)),
        .send_cq = QP_NUMBER,
        .receive_cq = QP_NUMBER,
        .doorbell_page = QP_DOORBELL_PAGE,
        .type = type,
    };

    qp->adapter = a;
    adapter_command(a, (Command){ RDMA_RO_CMD_CREATE_CQ, QP_NUMBER, .cq = cq });
    adapter_command(
        a, (Command){ RDMA_RO_CMD_CREATE_QP, QP_NUMBER, .qp = queues });
    qp_connect(qp, peer);
}

void qp_doorbell(QueuePair *qp, enum rdma_ro_doorbell kind, uint32_t index)
{
    adapter_doorbell(qp->adapter, QP_DOORBELL_PAGE, kind, QP_NUMBER, index);
}

void qp_put_write(QueuePair *qp, struct rdma_ro_sge from, uint64_t to,
                  uint32_t remote_key)
{
    struct {
        struct rdma_ro_send_wqe wqe;
        struct rdma_ro_sge sge;
    } request = {
        .wqe = { .opcode = RDMA_RO_OP_WRITE,
                 .count = 1,
                 .remote = { .address = to, .key = remote_key } },
        .sge = from,
    };

    ring_put(qp->adapter, &qp->sends, &request, sizeof(request));
}

void qp_post_write(QueuePair *qp, struct rdma_ro_sge from, uint64_t to,
                   uint32_t remote_key)
{
    qp_put_write(qp, from, to, remote_key);
    qp_doorbell(qp, RDMA_RO_DB_SEND, qp->sends.index);
}

void qp_post_empty_send(QueuePair *qp)
{
    struct rdma_ro_send_wqe wqe = { .opcode = RDMA_RO_OP_SEND };

    ring_put(qp->adapter, &qp->sends, &wqe, sizeof(wqe));
    qp_doorbell(qp, RDMA_RO_DB_SEND, qp->sends.index);
}

void qp_post_empty_receive(QueuePair *qp)
{
    struct rdma_ro_receive_wqe wqe = { .id = qp->receives.index };

    ring_put(qp->adapter, &qp->receives, &wqe, sizeof(wqe));
    qp_doorbell(qp, RDMA_RO_DB_RECEIVE, qp->receives.index);
}

bool qp_has_completion(QueuePair *qp)
{
    return ring_has(qp->adapter, &qp->completions, qp->completions.index);
}

struct rdma_ro_cqe qp_take_completion(QueuePair *qp)
{
    struct rdma_ro_cqe cqe;

    ring_take(qp->adapter, &qp->completions, &cqe);
    qp_doorbell(qp, RDMA_RO_DB_CQ, qp->completions.index);
    return cqe;
}
