// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The Ethernet port. */
#include <linux/etherdevice.h>
#include <linux/ethtool.h>
#include <linux/if_vlan.h>
#include <linux/interrupt.h>
#include <linux/rtnetlink.h>
#include <linux/unaligned.h>
#include <net/netdev_queues.h>

#include "adapter.h"
#include "command.h"

/*
 * Receive buffers take the largest frame with two VLAN tags, and frames are copied out of them.
 * So the ring never runs dry for lack of memory, and it does not depend on the MTU.
 */
#define RDMA_RO_FRAME_BYTES (RDMA_RO_MAX_ETHERNET_MTU + VLAN_ETH_HLEN + VLAN_HLEN)
#define RDMA_RO_WAKE_SLOTS (RDMA_RO_FRAME_SLOTS / 4)

static struct rdma_ro_frame *rdma_ro_frame(struct rdma_ro_frame_queue *queue, u32 index)
{
	return &queue->frames[index % RDMA_RO_FRAME_SLOTS];
}

static u32 rdma_ro_free_slots(struct rdma_ro_frame_queue *queue)
{
	return RDMA_RO_FRAME_SLOTS - (READ_ONCE(queue->head) - READ_ONCE(queue->tail));
}

static void rdma_ro_push_frame(struct rdma_ro_frame_queue *queue, u32 length)
{
	struct rdma_ro_frame_descriptor *descriptor = rdma_ro_ring_entry(&queue->ring, queue->head);

	descriptor->address = cpu_to_le64(rdma_ro_frame(queue, queue->head)->dma);
	descriptor->length = cpu_to_le32(length);
	descriptor->mark = 0;
	WRITE_ONCE(queue->head, queue->head + 1);
}

/* Whether the device is done with the oldest frame, and the length that it wrote back. */
static bool rdma_ro_frame_done(struct rdma_ro_frame_queue *queue, u32 *length)
{
	struct rdma_ro_frame_descriptor *descriptor = rdma_ro_ring_entry(&queue->ring, queue->tail);

	if (!rdma_ro_landed(&descriptor->mark, queue->tail))
		return false;

	*length = le32_to_cpu(descriptor->length);
	return true;
}

static netdev_tx_t rdma_ro_start_xmit(struct sk_buff *skb, struct net_device *netdev)
{
	struct rdma_ro_adapter *adapter = netdev_priv(netdev);
	struct rdma_ro_frame_queue *queue = &adapter->tx;
	struct rdma_ro_frame *frame = rdma_ro_frame(queue, queue->head);
	struct device *device = &adapter->pdev->dev;

	frame->dma = dma_map_single(device, skb->data, skb->len, DMA_TO_DEVICE);
	if (dma_mapping_error(device, frame->dma)) {
		dev_core_stats_tx_dropped_inc(netdev);
		dev_kfree_skb_any(skb);
		return NETDEV_TX_OK;
	}

	frame->skb = skb;
	skb_tx_timestamp(skb);
	netdev_sent_queue(netdev, skb->len);
	rdma_ro_push_frame(queue, skb->len);
	netif_subqueue_maybe_stop(netdev, 0, rdma_ro_free_slots(queue), 1, RDMA_RO_WAKE_SLOTS);
	rdma_ro_doorbell(adapter, RDMA_RO_DB_ETHERNET_SEND, 0, queue->head);
	return NETDEV_TX_OK;
}

/* Unmaps and frees the oldest sent frame, and returns its length. */
static u32 rdma_ro_free_tx_frame(struct rdma_ro_adapter *adapter, int budget)
{
	struct rdma_ro_frame_queue *queue = &adapter->tx;
	struct rdma_ro_frame *frame = rdma_ro_frame(queue, queue->tail);
	u32 length = frame->skb->len;

	dma_unmap_single(&adapter->pdev->dev, frame->dma, length, DMA_TO_DEVICE);
	napi_consume_skb(frame->skb, budget);
	/* Orders the last use of the slot before the index that lets the sender fill it again. */
	smp_store_release(&queue->tail, queue->tail + 1);
	return length;
}

static void rdma_ro_complete_tx(struct rdma_ro_adapter *adapter, int budget)
{
	struct net_device *netdev = adapter->netdev;
	u32 frames = 0, bytes = 0, sent;

	for (; frames < RDMA_RO_FRAME_SLOTS && rdma_ro_frame_done(&adapter->tx, &sent); frames++) {
		bytes += rdma_ro_free_tx_frame(adapter, budget);
		if (sent)
			dev_sw_netstats_tx_add(netdev, 1, sent);
		else
			DEV_STATS_INC(netdev, tx_errors);
	}
	netif_txq_completed_wake(netdev_get_tx_queue(netdev, 0), frames, bytes,
				 rdma_ro_free_slots(&adapter->tx), RDMA_RO_WAKE_SLOTS);
}

static void rdma_ro_receive_frame(struct rdma_ro_adapter *adapter, struct rdma_ro_frame *frame,
				  u32 length)
{
	struct net_device *netdev = adapter->netdev;
	struct sk_buff *skb;

	if (length < ETH_HLEN || length > RDMA_RO_FRAME_BYTES) {
		DEV_STATS_INC(netdev, rx_errors);
		return;
	}

	skb = napi_alloc_skb(&adapter->napi, length);
	if (!skb) {
		dev_core_stats_rx_dropped_inc(netdev);
		return;
	}

	dma_sync_single_for_cpu(&adapter->pdev->dev, frame->dma, length, DMA_FROM_DEVICE);
	skb_put_data(skb, frame->data, length);
	dma_sync_single_for_device(&adapter->pdev->dev, frame->dma, length, DMA_FROM_DEVICE);

	dev_sw_netstats_rx_add(netdev, length);
	skb->protocol = eth_type_trans(skb, netdev);
	napi_gro_receive(&adapter->napi, skb);
}

static int rdma_ro_napi_poll(struct napi_struct *napi, int budget)
{
	struct rdma_ro_adapter *adapter = container_of(napi, struct rdma_ro_adapter, napi);
	struct rdma_ro_frame_queue *queue = &adapter->rx;
	int done;
	u32 length;

	rdma_ro_complete_tx(adapter, budget);

	for (done = 0; done < budget && rdma_ro_frame_done(queue, &length); done++) {
		rdma_ro_receive_frame(adapter, rdma_ro_frame(queue, queue->tail++), length);
		rdma_ro_push_frame(queue, RDMA_RO_FRAME_BYTES);
	}
	if (done)
		rdma_ro_doorbell(adapter, RDMA_RO_DB_ETHERNET_RECEIVE, 0, queue->head);
	if (done < budget)
		napi_complete_done(napi, done);
	return done;
}

static irqreturn_t rdma_ro_ethernet_interrupt(int irq, void *napi)
{
	napi_schedule(napi);
	return IRQ_HANDLED;
}

static int rdma_ro_add_receive_buffer(struct rdma_ro_frame_queue *queue, struct device *device)
{
	struct rdma_ro_frame *frame = rdma_ro_frame(queue, queue->head);

	frame->data = kzalloc(RDMA_RO_FRAME_BYTES, GFP_KERNEL);
	if (!frame->data)
		return -ENOMEM;

	frame->dma = dma_map_single(device, frame->data, RDMA_RO_FRAME_BYTES, DMA_FROM_DEVICE);
	if (dma_mapping_error(device, frame->dma)) {
		kfree(frame->data);
		return -ENOMEM;
	}

	rdma_ro_push_frame(queue, RDMA_RO_FRAME_BYTES);
	return 0;
}

static int rdma_ro_alloc_frame_queues(struct rdma_ro_adapter *adapter)
{
	const u32 stride = sizeof(struct rdma_ro_frame_descriptor);
	struct device *device = &adapter->pdev->dev;
	int err;

	err = rdma_ro_ring_alloc(&adapter->tx.ring, device, RDMA_RO_FRAME_SLOTS, stride);
	if (!err)
		err = rdma_ro_ring_alloc(&adapter->rx.ring, device, RDMA_RO_FRAME_SLOTS, stride);
	while (!err && rdma_ro_free_slots(&adapter->rx))
		err = rdma_ro_add_receive_buffer(&adapter->rx, device);
	return err;
}

static void rdma_ro_free_frame_queues(struct rdma_ro_adapter *adapter)
{
	struct rdma_ro_frame_queue *rx = &adapter->rx;
	struct rdma_ro_frame_queue *tx = &adapter->tx;

	while (tx->tail != tx->head)
		rdma_ro_free_tx_frame(adapter, 0);
	netdev_reset_queue(adapter->netdev);

	while (rx->tail != rx->head) {
		struct rdma_ro_frame *frame = rdma_ro_frame(rx, rx->tail++);

		dma_unmap_single(&adapter->pdev->dev, frame->dma, RDMA_RO_FRAME_BYTES,
				 DMA_FROM_DEVICE);
		kfree(frame->data);
	}

	rdma_ro_ring_free(&tx->ring);
	rdma_ro_ring_free(&rx->ring);
	memset(tx, 0, sizeof(*tx));
	memset(rx, 0, sizeof(*rx));
}

/* The caller holds the netdev's address lock. */
static struct rdma_ro_cmd_port rdma_ro_describe_port(struct rdma_ro_adapter *adapter)
{
	struct rdma_ro_cmd_port port = {};

	ether_addr_copy(port.mac, adapter->netdev->dev_addr);
	if (READ_ONCE(adapter->port_enabled))
		port.flags |= cpu_to_le16(RDMA_RO_PORT_ENABLED);
	if (adapter->netdev->flags & IFF_PROMISC)
		port.flags |= cpu_to_le16(RDMA_RO_PORT_PROMISCUOUS);
	return port;
}

/* Called under the address lock. SET_PORT fails only if the device halts, and that is logged. */
static void rdma_ro_set_rx_mode(struct net_device *netdev)
{
	struct rdma_ro_adapter *adapter = netdev_priv(netdev);
	struct rdma_ro_cmd_port port = rdma_ro_describe_port(adapter);

	rdma_ro_run_command(adapter, RDMA_RO_CMD_SET_PORT, 0, &port, sizeof(port), NULL,
			    RDMA_RO_WAIT_SPIN);
}

/*
 * The port's settings change only under the RTNL, so they are still current when the command runs.
 * Taking the address lock waits out any rdma_ro_set_rx_mode() that has read the old ones.
 */
static void rdma_ro_set_port(struct rdma_ro_adapter *adapter)
{
	struct rdma_ro_cmd_port port;

	ASSERT_RTNL();
	netif_addr_lock_bh(adapter->netdev);
	port = rdma_ro_describe_port(adapter);
	netif_addr_unlock_bh(adapter->netdev);

	rdma_ro_execute(adapter, RDMA_RO_CMD_SET_PORT, 0, &port, sizeof(port));
}

/* Runs only in the status work, so that a stale answer cannot overwrite a newer one. */
void rdma_ro_update_carrier(struct rdma_ro_adapter *adapter)
{
	struct rdma_ro_reply reply;

	if (READ_ONCE(adapter->port_enabled) &&
	    !rdma_ro_query(adapter, RDMA_RO_CMD_QUERY_DEVICE, 0, &reply) &&
	    le32_to_cpu(reply.device_flags) & RDMA_RO_DEVICE_LINK_UP)
		netif_carrier_on(adapter->netdev);
	else
		netif_carrier_off(adapter->netdev);
}

static void rdma_ro_enable_port(struct rdma_ro_adapter *adapter, bool enabled)
{
	WRITE_ONCE(adapter->port_enabled, enabled);
	rdma_ro_set_port(adapter);

	schedule_work(&adapter->status_work);
	flush_work(&adapter->status_work);
}

static int rdma_ro_start_ethernet(struct rdma_ro_adapter *adapter)
{
	struct rdma_ro_cmd_ethernet rings = {
		.send = rdma_ro_ring_describe(&adapter->tx.ring),
		.receive = rdma_ro_ring_describe(&adapter->rx.ring),
	};

	return rdma_ro_execute(adapter, RDMA_RO_CMD_START_ETHERNET, 0, &rings, sizeof(rings));
}

static int rdma_ro_open(struct net_device *netdev)
{
	struct rdma_ro_adapter *adapter = netdev_priv(netdev);
	int err;

	err = rdma_ro_alloc_frame_queues(adapter);
	if (!err)
		err = rdma_ro_start_ethernet(adapter);
	if (err) {
		rdma_ro_free_frame_queues(adapter);
		return err;
	}

	napi_enable(&adapter->napi);
	rdma_ro_doorbell(adapter, RDMA_RO_DB_ETHERNET_RECEIVE, 0, RDMA_RO_FRAME_SLOTS);
	rdma_ro_enable_port(adapter, true);
	netif_start_queue(netdev);
	return 0;
}

static int rdma_ro_stop(struct net_device *netdev)
{
	struct rdma_ro_adapter *adapter = netdev_priv(netdev);

	/* It is stopped already during a reset, and stays so if restarting fails. */
	if (!adapter->port_enabled)
		return 0;

	napi_disable(&adapter->napi);
	netif_tx_disable(netdev);
	rdma_ro_enable_port(adapter, false);
	rdma_ro_destroy(adapter, RDMA_RO_CMD_STOP_ETHERNET, 0);
	rdma_ro_free_frame_queues(adapter);
	return 0;
}

static int rdma_ro_set_mac_address(struct net_device *netdev, void *address)
{
	int err = eth_mac_addr(netdev, address);

	if (err)
		return err;

	rdma_ro_set_port(netdev_priv(netdev));
	return 0;
}

static const struct net_device_ops rdma_ro_netdev_ops = {
	.ndo_open = rdma_ro_open,
	.ndo_stop = rdma_ro_stop,
	.ndo_start_xmit = rdma_ro_start_xmit,
	.ndo_set_rx_mode = rdma_ro_set_rx_mode,
	.ndo_set_mac_address = rdma_ro_set_mac_address,
	.ndo_validate_addr = eth_validate_addr,
};

/* The speed is nominal. Programs use it to choose between ports. */
static int rdma_ro_get_link_ksettings(struct net_device *netdev,
				      struct ethtool_link_ksettings *settings)
{
	settings->base.speed = SPEED_100000;
	settings->base.duplex = DUPLEX_FULL;
	settings->base.port = PORT_OTHER;
	return 0;
}

static const struct ethtool_ops rdma_ro_ethtool_ops = {
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = rdma_ro_get_link_ksettings,
	.get_ts_info = ethtool_op_get_ts_info,
};

int rdma_ro_netdev_init(struct rdma_ro_adapter *adapter)
{
	struct net_device *netdev = adapter->netdev;
	struct pci_dev *pdev = adapter->pdev;
	u8 mac[ETH_ALEN];

	put_unaligned_le32(readl(adapter->registers + RDMA_RO_REG_MAC_LOW), mac);
	put_unaligned_le16(readl(adapter->registers + RDMA_RO_REG_MAC_HIGH), mac + 4);
	eth_hw_addr_set(netdev, mac);

	SET_NETDEV_DEV(netdev, &pdev->dev);
	netdev->netdev_ops = &rdma_ro_netdev_ops;
	netdev->ethtool_ops = &rdma_ro_ethtool_ops;
	netdev->max_mtu = RDMA_RO_MAX_ETHERNET_MTU;
	netdev->features = NETIF_F_HIGHDMA;
	netdev->priv_flags |= IFF_LIVE_ADDR_CHANGE;
	netdev->pcpu_stat_type = NETDEV_PCPU_STAT_TSTATS;
	netif_carrier_off(netdev);
	netif_napi_add(netdev, &adapter->napi, rdma_ro_napi_poll);

	return devm_request_irq(&pdev->dev, pci_irq_vector(pdev, RDMA_RO_VECTOR_ETHERNET),
				rdma_ro_ethernet_interrupt, 0, KBUILD_MODNAME "-ethernet",
				&adapter->napi);
}

void rdma_ro_netdev_detach(struct rdma_ro_adapter *adapter)
{
	rtnl_lock();
	rdma_ro_stop(adapter->netdev);
	netif_device_detach(adapter->netdev);
	rtnl_unlock();
}

int rdma_ro_netdev_attach(struct rdma_ro_adapter *adapter)
{
	int err = 0;

	rtnl_lock();
	if (netif_running(adapter->netdev))
		err = rdma_ro_open(adapter->netdev);
	if (!err)
		netif_device_attach(adapter->netdev);
	rtnl_unlock();
	return err;
}
