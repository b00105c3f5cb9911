// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The event ring, and the delivery of what it reports. */
#include <linux/devm-helpers.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>

#include "verbs.h"

#define RDMA_RO_EVENT_SLOTS 256

static void rdma_ro_cq_completion(struct rdma_ro_cq *cq)
{
	if (!cq)
		return;

	WRITE_ONCE(cq->armed, false);
	if (cq->ibcq.comp_handler)
		cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
}

static void rdma_ro_cq_overrun(struct rdma_ro_cq *cq)
{
	struct ib_event event = { .event = IB_EVENT_CQ_ERR };

	if (!cq || !cq->ibcq.event_handler)
		return;

	event.device = cq->ibcq.device;
	event.element.cq = &cq->ibcq;
	cq->ibcq.event_handler(&event, cq->ibcq.cq_context);
}

static void rdma_ro_srq_limit(struct rdma_ro_srq *srq)
{
	struct ib_event event = { .event = IB_EVENT_SRQ_LIMIT_REACHED };

	if (!srq || !srq->ibsrq.event_handler)
		return;

	event.device = srq->ibsrq.device;
	event.element.srq = &srq->ibsrq;
	srq->ibsrq.event_handler(&event, srq->ibsrq.srq_context);
}

static void rdma_ro_qp_event(struct rdma_ro_qp *qp, enum ib_event_type type)
{
	struct ib_event event = { .event = type };

	if (!qp)
		return;

	if (type == IB_EVENT_QP_LAST_WQE_REACHED)
		WRITE_ONCE(qp->saw_last_wqe, true);
	event.device = qp->ibqp.device;
	event.element.qp = &qp->ibqp;
	qp->ibqp.event_handler(&event, qp->ibqp.qp_context);
}

static void rdma_ro_object_event(struct rdma_ro_dev *dev, enum rdma_ro_event_type type, u32 number)
{
	static const enum ib_event_type qp_events[] = {
		[RDMA_RO_EVENT_QP_FATAL] = IB_EVENT_QP_FATAL,
		[RDMA_RO_EVENT_QP_INVALID_REQUEST] = IB_EVENT_QP_REQ_ERR,
		[RDMA_RO_EVENT_QP_ACCESS] = IB_EVENT_QP_ACCESS_ERR,
		[RDMA_RO_EVENT_QP_ESTABLISHED] = IB_EVENT_COMM_EST,
		[RDMA_RO_EVENT_QP_DRAINED] = IB_EVENT_SQ_DRAINED,
		[RDMA_RO_EVENT_QP_LAST_WQE] = IB_EVENT_QP_LAST_WQE_REACHED,
	};

	switch (type) {
	case RDMA_RO_EVENT_COMPLETION:
		rdma_ro_cq_completion(xa_load(&dev->cqs, number));
		break;
	case RDMA_RO_EVENT_CQ_OVERRUN:
		rdma_ro_cq_overrun(xa_load(&dev->cqs, number));
		break;
	case RDMA_RO_EVENT_QP_FATAL ... RDMA_RO_EVENT_QP_LAST_WQE:
		rdma_ro_qp_event(xa_load(&dev->qps, number), qp_events[type]);
		break;
	case RDMA_RO_EVENT_SRQ_LIMIT:
		rdma_ro_srq_limit(xa_load(&dev->srqs, number));
		break;
	default:
		dev_warn_ratelimited(&dev->ibdev.dev, "unknown event %u\n", type);
	}
}

/* The loop is bounded: once the ring is full, the device adds nothing until the doorbell. */
static void rdma_ro_deliver_events(struct rdma_ro_adapter *adapter)
{
	unsigned long irq_flags;
	u32 first;

	spin_lock_irqsave(&adapter->event_lock, irq_flags);
	for (first = adapter->event_index;; adapter->event_index++) {
		struct rdma_ro_event *event;
		u32 type;

		event = rdma_ro_ring_entry(&adapter->events, adapter->event_index);
		if (!rdma_ro_landed(&event->mark, adapter->event_index))
			break;

		type = le32_to_cpu(event->type);
		if (type == RDMA_RO_EVENT_LINK)
			schedule_work(&adapter->status_work);
		else if (adapter->dev)
			rdma_ro_object_event(adapter->dev, type, le32_to_cpu(event->object));
	}

	if (adapter->event_index != first && !rdma_ro_halted(adapter))
		rdma_ro_doorbell(adapter, RDMA_RO_DB_EVENT, 0, adapter->event_index);
	spin_unlock_irqrestore(&adapter->event_lock, irq_flags);
}

struct rdma_ro_event_drain {
	struct irq_work work;
	struct rdma_ro_adapter *adapter;
};

static void rdma_ro_event_drain_work(struct irq_work *work)
{
	rdma_ro_deliver_events(container_of(work, struct rdma_ro_event_drain, work)->adapter);
}

/*
 * Removes an object from its table, and drains the event ring. On return no handler is running for
 * the object, and no event is left that could reach a new object with the same number.
 *
 * Draining runs other objects' handlers. ib_core forbids calling those from within a verb, whose
 * caller may hold their locks, so it is done from an irq_work.
 */
void rdma_ro_stop_events(struct rdma_ro_dev *dev, struct xarray *objects, u32 number)
{
	struct rdma_ro_event_drain drain = {
		.work = IRQ_WORK_INIT(rdma_ro_event_drain_work),
		.adapter = dev->adapter,
	};

	xa_erase(objects, number);
	irq_work_queue(&drain.work);
	irq_work_sync(&drain.work);
}

static irqreturn_t rdma_ro_event_interrupt(int irq, void *adapter)
{
	rdma_ro_deliver_events(adapter);
	return IRQ_HANDLED;
}

/* ULPs wait for their work to be flushed. A halted device raises no events, so the driver does. */
static void rdma_ro_report_halt(struct rdma_ro_dev *dev)
{
	struct ib_event event = { .device = &dev->ibdev, .event = IB_EVENT_DEVICE_FATAL };
	struct rdma_ro_cq *cq;
	struct rdma_ro_qp *qp;
	unsigned long number;

	/* ib_core takes such an event only while the device is registered. */
	if (!dev->halt_reported && ib_device_try_get(&dev->ibdev)) {
		ib_dispatch_event(&event);
		ib_device_put(&dev->ibdev);
		dev->halt_reported = true;
	}

	xa_for_each(&dev->qps, number, qp)
		if (qp->ibqp.srq && READ_ONCE(qp->attr.qp_state) == IB_QPS_ERR &&
		    !READ_ONCE(qp->saw_last_wqe))
			rdma_ro_qp_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);

	xa_for_each(&dev->cqs, number, cq)
		if (rdma_ro_cq_needs_event(cq))
			rdma_ro_cq_completion(cq);
}

static void rdma_ro_status_work(struct work_struct *work)
{
	struct rdma_ro_adapter *adapter = container_of(work, struct rdma_ro_adapter, status_work);
	unsigned long irq_flags;

	rdma_ro_update_carrier(adapter);
	if (!rdma_ro_halted(adapter))
		return;

	rdma_ro_deliver_events(adapter);
	spin_lock_irqsave(&adapter->event_lock, irq_flags);
	if (adapter->dev && rdma_ro_halted(adapter))
		rdma_ro_report_halt(adapter->dev);
	spin_unlock_irqrestore(&adapter->event_lock, irq_flags);
}

static void rdma_ro_events_free(void *ring)
{
	rdma_ro_ring_free(ring);
}

int rdma_ro_events_init(struct rdma_ro_adapter *adapter)
{
	struct device *device = &adapter->pdev->dev;
	int err;

	spin_lock_init(&adapter->event_lock);
	err = rdma_ro_ring_alloc(&adapter->events, device, RDMA_RO_EVENT_SLOTS,
				 sizeof(struct rdma_ro_event));
	if (err)
		return err;

	err = devm_add_action_or_reset(device, rdma_ro_events_free, &adapter->events);
	if (err)
		return err;

	err = devm_work_autocancel(device, &adapter->status_work, rdma_ro_status_work);
	if (err)
		return err;

	return devm_request_irq(device, pci_irq_vector(adapter->pdev, RDMA_RO_VECTOR_EVENTS),
				rdma_ro_event_interrupt, 0, KBUILD_MODNAME "-events", adapter);
}

int rdma_ro_events_start(struct rdma_ro_adapter *adapter)
{
	struct rdma_ro_ring ring = rdma_ro_ring_describe(&adapter->events);

	spin_lock_irq(&adapter->event_lock);
	for (u32 i = 0; i < RDMA_RO_EVENT_SLOTS; i++)
		memset(rdma_ro_ring_entry(&adapter->events, i), 0, sizeof(struct rdma_ro_event));
	adapter->event_index = 0;
	spin_unlock_irq(&adapter->event_lock);

	return rdma_ro_execute(adapter, RDMA_RO_CMD_SET_EVENT_RING, 0, &ring, sizeof(ring));
}
