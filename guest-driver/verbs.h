/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The RDMA device and its objects. */
#ifndef RDMA_RO_VERBS_H
#define RDMA_RO_VERBS_H

#include <linux/xarray.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

#include "adapter.h"
#include "command.h"
#include "number.h"

#define RDMA_RO_PORT 1
#define RDMA_RO_GSI_QPN 1
#define RDMA_RO_MAX_PDS 1048576

struct rdma_ro_dev {
	struct ib_device ibdev;
	struct rdma_ro_adapter *adapter;
	struct notifier_block netdev_notifier;
	enum ib_port_state reported_port_state;
	bool halt_reported;
	__le64 *counters;
	dma_addr_t counters_dma;
	atomic_t key_tag;

	struct rdma_ro_number_pool doorbell_pages;
	struct rdma_ro_number_pool pd_numbers;
	struct rdma_ro_number_pool key_numbers;
	struct rdma_ro_number_pool ah_numbers;
	struct rdma_ro_number_pool cq_numbers;
	struct rdma_ro_number_pool qp_numbers;
	struct rdma_ro_number_pool srq_numbers;

	/* Indexed by number. An object in here is not freed while event_lock is held. */
	struct xarray cqs;
	struct xarray qps;
	struct xarray srqs;

	/* uverbs lets two threads resize one CQ or SRQ. Driver and device must keep the same ring.
	 */
	struct mutex resize_mutex;

	/* Protects datagram_qps, and serialises giving those QPs the port's MTU. */
	struct mutex mtu_mutex;
	struct list_head datagram_qps;
};

struct rdma_ro_doorbell_page {
	struct rdma_user_mmap_entry entry;
	u32 number;
};

struct rdma_ro_context {
	struct ib_ucontext ibcontext;
	struct rdma_ro_doorbell_page *doorbells;
};

struct rdma_ro_pd {
	struct ib_pd ibpd;
	u32 number;
};

struct rdma_ro_ah {
	struct ib_ah ibah;
	u32 number;
	struct rdma_ah_attr attr;
};

struct rdma_ro_mr {
	struct ib_mr ibmr;
	/* For a user MR. */
	struct ib_umem *umem;
	int access;
	/* For a fast-registration MR. */
	__le64 *pages;
	dma_addr_t pages_dma;
	u32 page_count;
	u32 max_pages;
};

struct rdma_ro_mw {
	struct ib_mw ibmw;
};

struct rdma_ro_cq {
	struct ib_cq ibcq;
	u32 number;
	spinlock_t lock; /* for the fields below */
	struct rdma_ro_dma_ring ring;
	u32 consumer; /* the index of the next CQE to poll */
	bool armed; /* by ib_req_notify_cq(), and no event has come since */
	struct list_head work_queues; /* that complete here, to flush if the device halts */
};

/* A send or receive queue. In a user queue the provider keeps the indexes, and these stay 0. */
struct rdma_ro_work_queue {
	spinlock_t lock; /* for the ring and its indexes */
	struct rdma_ro_dma_ring ring;
	u32 head; /* the next slot to fill */
	u32 tail; /* the oldest slot whose completion has not been polled */
	u32 max_sge;
	struct rdma_ro_qp *qp; /* NULL in an SRQ */
	struct list_head cq_entry;
};

struct rdma_ro_srq {
	struct ib_srq ibsrq;
	u32 number;
	struct rdma_ro_work_queue queue;
};

struct rdma_ro_qp {
	struct ib_qp ibqp;
	struct rdma_ro_work_queue sq;
	struct rdma_ro_work_queue rq;
	struct ib_qp_cap cap;
	enum ib_sig_type signaling;
	struct mutex mutex; /* serialises changes of state */
	struct ib_qp_attr attr; /* as last set; the device may since have changed the state */
	bool saw_last_wqe; /* IB_EVENT_QP_LAST_WQE_REACHED has come since the last RESET */
	struct list_head datagram_entry; /* in datagram_qps, if it is UD or GSI */
};

static inline struct rdma_ro_dev *to_rdma_ro_dev(struct ib_device *ibdev)
{
	return container_of(ibdev, struct rdma_ro_dev, ibdev);
}

static inline struct rdma_ro_adapter *to_rdma_ro_adapter(struct ib_device *ibdev)
{
	return to_rdma_ro_dev(ibdev)->adapter;
}

static inline struct rdma_ro_pd *to_rdma_ro_pd(struct ib_pd *ibpd)
{
	return container_of(ibpd, struct rdma_ro_pd, ibpd);
}

static inline struct rdma_ro_ah *to_rdma_ro_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct rdma_ro_ah, ibah);
}

static inline struct rdma_ro_mr *to_rdma_ro_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct rdma_ro_mr, ibmr);
}

static inline struct rdma_ro_cq *to_rdma_ro_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct rdma_ro_cq, ibcq);
}

static inline struct rdma_ro_srq *to_rdma_ro_srq(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct rdma_ro_srq, ibsrq);
}

static inline struct rdma_ro_qp *to_rdma_ro_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct rdma_ro_qp, ibqp);
}

static inline bool rdma_ro_is_datagram(const struct ib_qp *ibqp)
{
	return ibqp->qp_type == IB_QPT_UD || ibqp->qp_type == IB_QPT_GSI;
}

static inline u32 rdma_ro_receive_wqe_size(u32 sges)
{
	return sizeof(struct rdma_ro_receive_wqe) + sges * sizeof(struct rdma_ro_sge);
}

/* event.c */
void rdma_ro_stop_events(struct rdma_ro_dev *dev, struct xarray *objects, u32 number);

/* query.c */
enum ib_port_state rdma_ro_port_state(struct rdma_ro_dev *dev);
enum ib_mtu rdma_ro_active_mtu(struct rdma_ro_dev *dev);
int rdma_ro_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			 struct ib_udata *udata);
int rdma_ro_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr);
int rdma_ro_get_port_immutable(struct ib_device *ibdev, u32 port,
			       struct ib_port_immutable *immutable);
enum rdma_link_layer rdma_ro_get_link_layer(struct ib_device *ibdev, u32 port);
int rdma_ro_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey);
struct rdma_hw_stats *rdma_ro_alloc_hw_port_stats(struct ib_device *ibdev, u32 port);
int rdma_ro_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index);

/* context.c */
int rdma_ro_read_request(struct ib_udata *udata, void *request, size_t size);
int rdma_ro_respond_number(struct ib_udata *udata, u32 number);
int rdma_ro_ring_create(struct rdma_ro_dma_ring *ring, struct ib_device *ibdev,
			struct ib_udata *udata, u32 entries, u32 entry_size);
u32 rdma_ro_doorbell_page_of(struct ib_udata *udata);
int rdma_ro_alloc_ucontext(struct ib_ucontext *ibcontext, struct ib_udata *udata);
void rdma_ro_dealloc_ucontext(struct ib_ucontext *ibcontext);
void rdma_ro_disassociate_ucontext(struct ib_ucontext *ibcontext);
int rdma_ro_mmap(struct ib_ucontext *ibcontext, struct vm_area_struct *vma);
void rdma_ro_mmap_free(struct rdma_user_mmap_entry *entry);
int rdma_ro_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int rdma_ro_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);

/* key.c */
u32 rdma_ro_encode_access(int access);
struct ib_mr *rdma_ro_get_dma_mr(struct ib_pd *ibpd, int access);
struct ib_mr *rdma_ro_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access,
				  RDMA_RO_AFTER_DMAH(struct ib_udata *udata));
struct ib_mr *rdma_ro_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				    int access, struct ib_pd *ibpd, struct ib_udata *udata);
struct ib_mr *rdma_ro_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type, u32 max_pages);
int rdma_ro_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset);
int rdma_ro_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);
int rdma_ro_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata);
int rdma_ro_dealloc_mw(struct ib_mw *ibmw);

/* cq.c */
int rdma_ro_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		      struct uverbs_attr_bundle *attrs);
int rdma_ro_resize_cq(struct ib_cq *ibcq, RDMA_RO_CQ_SIZE entries, struct ib_udata *udata);
int rdma_ro_pre_destroy_cq(struct ib_cq *ibcq);
int rdma_ro_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);

/* qp.c */
int rdma_ro_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int rdma_ro_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);
int rdma_ro_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);
int rdma_ro_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);

/* qp_state.c */
int rdma_ro_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		      struct ib_udata *udata);
int rdma_ro_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		     struct ib_qp_init_attr *init);
void rdma_ro_update_datagram_mtu(struct rdma_ro_dev *dev);

/* srq.c */
int rdma_ro_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata);
int rdma_ro_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		       struct ib_udata *udata);
int rdma_ro_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int rdma_ro_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);

/* ah.c */
int rdma_ro_add_gid(const struct ib_gid_attr *attr, void **context);
int rdma_ro_del_gid(const struct ib_gid_attr *attr, void **context);
struct rdma_ro_address rdma_ro_encode_address(const struct rdma_ah_attr *attr, u16 udp_source_port);
int rdma_ro_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata);
int rdma_ro_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr);
int rdma_ro_destroy_ah(struct ib_ah *ibah, u32 flags);

/* post.c */
int rdma_ro_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		      const struct ib_send_wr **bad_wr);
int rdma_ro_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad_wr);
int rdma_ro_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr);

/* poll.c */
struct rdma_ro_cqe *rdma_ro_peek_cqe(const struct rdma_ro_dma_ring *ring, u32 index);
int rdma_ro_poll_cq(struct ib_cq *ibcq, int entries, struct ib_wc *wc);
int rdma_ro_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
bool rdma_ro_cq_needs_event(struct rdma_ro_cq *cq);
void rdma_ro_discard_work(struct rdma_ro_qp *qp);

#endif
