// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * The command queue, and switching the device on and off.
 *
 * Commands raise no interrupt, so callers poll for their replies. The device normally replies
 * within the doorbell write, and then nobody waits at all.
 *
 * Otherwise requests wait in a list, and only the oldest is on the device. Each caller that polls
 * moves the whole list along, not just its own request. So a caller in atomic context never
 * depends on a sleeping one to run again.
 */
#include <linux/dma-mapping.h>
#include <linux/iopoll.h>

#include "command.h"

#define RDMA_RO_SLEEP_POLL_US (5 * USEC_PER_MSEC)
#define RDMA_RO_SLEEP_TIMEOUT_US (4 * USEC_PER_SEC)
/*
 * A caller that spins may have interrupts off. A short timeout is safe even on a busy host, because
 * the CPU that writes the doorbell does not go on until a working device has replied.
 */
#define RDMA_RO_SPIN_POLL_US 10
#define RDMA_RO_SPIN_TIMEOUT_US (50 * USEC_PER_MSEC)

/* A command, on its caller's stack. It is under command_lock until it is done. */
struct rdma_ro_request {
	struct list_head entry;
	struct rdma_ro_command command;
	struct rdma_ro_reply *reply; /* where the caller wants the reply, or NULL */
	enum rdma_ro_result result;
	enum {
		RDMA_RO_REQUEST_QUEUED,
		RDMA_RO_REQUEST_POSTED,
		RDMA_RO_REQUEST_REPLIED,
		RDMA_RO_REQUEST_ABORTED, /* the device is halted */
	} state;
};

static const char *const rdma_ro_command_names[] = {
	[RDMA_RO_CMD_QUERY_DEVICE] = "QUERY_DEVICE",
	[RDMA_RO_CMD_QUERY_COUNTERS] = "QUERY_COUNTERS",
	[RDMA_RO_CMD_SET_EVENT_RING] = "SET_EVENT_RING",
	[RDMA_RO_CMD_SET_PORT] = "SET_PORT",
	[RDMA_RO_CMD_START_ETHERNET] = "START_ETHERNET",
	[RDMA_RO_CMD_STOP_ETHERNET] = "STOP_ETHERNET",
	[RDMA_RO_CMD_SET_GID] = "SET_GID",
	[RDMA_RO_CMD_CLEAR_GID] = "CLEAR_GID",
	[RDMA_RO_CMD_CREATE_KEY] = "CREATE_KEY",
	[RDMA_RO_CMD_MODIFY_KEY] = "MODIFY_KEY",
	[RDMA_RO_CMD_DESTROY_KEY] = "DESTROY_KEY",
	[RDMA_RO_CMD_CREATE_CQ] = "CREATE_CQ",
	[RDMA_RO_CMD_RESIZE_CQ] = "RESIZE_CQ",
	[RDMA_RO_CMD_DESTROY_CQ] = "DESTROY_CQ",
	[RDMA_RO_CMD_CREATE_QP] = "CREATE_QP",
	[RDMA_RO_CMD_MODIFY_QP] = "MODIFY_QP",
	[RDMA_RO_CMD_QUERY_QP] = "QUERY_QP",
	[RDMA_RO_CMD_DESTROY_QP] = "DESTROY_QP",
	[RDMA_RO_CMD_CREATE_SRQ] = "CREATE_SRQ",
	[RDMA_RO_CMD_RESIZE_SRQ] = "RESIZE_SRQ",
	[RDMA_RO_CMD_ARM_SRQ] = "ARM_SRQ",
	[RDMA_RO_CMD_QUERY_SRQ] = "QUERY_SRQ",
	[RDMA_RO_CMD_DESTROY_SRQ] = "DESTROY_SRQ",
	[RDMA_RO_CMD_CREATE_AH] = "CREATE_AH",
	[RDMA_RO_CMD_DESTROY_AH] = "DESTROY_AH",
	[RDMA_RO_CMD_ATTACH_GROUP] = "ATTACH_GROUP",
	[RDMA_RO_CMD_DETACH_GROUP] = "DETACH_GROUP",
};

static const struct {
	int err;
	const char *text;
} rdma_ro_failures[] = {
	[RDMA_RO_ERR_OPCODE] = { -EOPNOTSUPP, "the device has no such command" },
	[RDMA_RO_ERR_ARGUMENT] = { -EINVAL, "an argument is invalid" },
	[RDMA_RO_ERR_NO_OBJECT] = { -EINVAL, "an object that it names does not exist" },
	[RDMA_RO_ERR_EXISTS] = { -EEXIST, "the object exists already" },
	[RDMA_RO_ERR_BUSY] = { -EBUSY, "another object refers to this one" },
	[RDMA_RO_ERR_STATE] = { -EINVAL, "the object's state does not allow it" },
	[RDMA_RO_ERR_LIMIT] = { -ENOMEM, "it would exceed a limit of the device" },
	[RDMA_RO_ERR_DMA] = { -EFAULT, "the device cannot read the page list" },
};

static const char *rdma_ro_request_name(const struct rdma_ro_request *request)
{
	u32 opcode = le32_to_cpu(request->command.opcode);

	if (opcode >= ARRAY_SIZE(rdma_ro_command_names) || !rdma_ro_command_names[opcode])
		return "(unknown)";
	return rdma_ro_command_names[opcode];
}

int rdma_ro_commands_init(struct rdma_ro_adapter *adapter)
{
	spin_lock_init(&adapter->command_lock);
	INIT_LIST_HEAD(&adapter->requests);
	adapter->commands = dmam_alloc_coherent(&adapter->pdev->dev, RDMA_RO_PAGE_SIZE,
						&adapter->commands_dma, GFP_KERNEL);
	return adapter->commands ? 0 : -ENOMEM;
}

/* Sets these bits of PCI_COMMAND again if someone, such as setpci, cleared them. True if so. */
static bool rdma_ro_restore_pci_command(struct pci_dev *pdev, u16 bits)
{
	u16 command;

	pci_read_config_word(pdev, PCI_COMMAND, &command);
	if ((command & bits) == bits)
		return false;

	pci_info(pdev, "the PCI command register was 0x%04x: switching the device back on\n",
		 command);
	pci_write_config_word(pdev, PCI_COMMAND, command | bits);
	return true;
}

static void rdma_ro_disable(struct rdma_ro_adapter *adapter)
{
	/* With memory decoding off the write would be lost, and DMA could reach freed memory. */
	rdma_ro_restore_pci_command(adapter->pdev, PCI_COMMAND_MEMORY);
	writel(0, adapter->registers + RDMA_RO_REG_CONTROL);
	/* The read lands every held write, so the memory that they aim at may then be freed. */
	readl(adapter->registers + RDMA_RO_REG_CONTROL);
}

void rdma_ro_enable(struct rdma_ro_adapter *adapter)
{
	void __iomem *registers = adapter->registers;
	unsigned long irq_flags;

	/* After kexec, the previous kernel may have left it running. */
	rdma_ro_disable(adapter);
	pci_set_master(adapter->pdev);

	spin_lock_irqsave(&adapter->command_lock, irq_flags);
	memset(adapter->commands, 0, RDMA_RO_PAGE_SIZE);
	adapter->command_index = 0;
	writel(lower_32_bits(adapter->commands_dma), registers + RDMA_RO_REG_COMMAND_RING_LOW);
	writel(upper_32_bits(adapter->commands_dma), registers + RDMA_RO_REG_COMMAND_RING_HIGH);
	writel(RDMA_RO_CONTROL_ENABLE, registers + RDMA_RO_REG_CONTROL);
	WRITE_ONCE(adapter->running, true);
	spin_unlock_irqrestore(&adapter->command_lock, irq_flags);
}

static void rdma_ro_halt_locked(struct rdma_ro_adapter *adapter)
{
	struct rdma_ro_request *request;

	rdma_ro_disable(adapter);
	/* Orders the device's last writes before the flag. Pairs with rdma_ro_halted(). */
	smp_store_release(&adapter->running, false);

	list_for_each_entry(request, &adapter->requests, entry)
		request->state = RDMA_RO_REQUEST_ABORTED;
	INIT_LIST_HEAD(&adapter->requests);
	schedule_work(&adapter->status_work);
}

void rdma_ro_halt(struct rdma_ro_adapter *adapter)
{
	unsigned long irq_flags;

	spin_lock_irqsave(&adapter->command_lock, irq_flags);
	if (adapter->running)
		rdma_ro_halt_locked(adapter);
	spin_unlock_irqrestore(&adapter->command_lock, irq_flags);
}

static struct rdma_ro_command_slot *rdma_ro_current_slot(struct rdma_ro_adapter *adapter)
{
	return &adapter->commands[adapter->command_index % RDMA_RO_COMMAND_SLOTS];
}

static bool rdma_ro_has_replied(struct rdma_ro_adapter *adapter)
{
	return rdma_ro_landed(&rdma_ro_current_slot(adapter)->reply.mark, adapter->command_index);
}

static void rdma_ro_post_request(struct rdma_ro_adapter *adapter, struct rdma_ro_request *request)
{
	u32 producer = adapter->command_index + 1;

	request->state = RDMA_RO_REQUEST_POSTED;
	rdma_ro_current_slot(adapter)->command = request->command;
	rdma_ro_doorbell(adapter, RDMA_RO_DB_COMMAND, 0, producer);

	/*
	 * Without these bits the device would never reply. Look at them only if it has not, since
	 * a read of configuration space lands all held writes.
	 */
	if (!rdma_ro_has_replied(adapter) &&
	    rdma_ro_restore_pci_command(adapter->pdev, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER))
		rdma_ro_doorbell(adapter, RDMA_RO_DB_COMMAND, 0, producer);
}

static void rdma_ro_complete_request(struct rdma_ro_adapter *adapter,
				     struct rdma_ro_request *request)
{
	const struct rdma_ro_reply *reply = &rdma_ro_current_slot(adapter)->reply;

	if (request->reply)
		*request->reply = *reply;
	request->result = le32_to_cpu(reply->result);
	request->state = RDMA_RO_REQUEST_REPLIED;
	list_del(&request->entry);
	adapter->command_index++;
}

/* Runs the list's requests in order, as far as that needs no waiting. True if ours is done. */
static bool rdma_ro_advance(struct rdma_ro_adapter *adapter, const struct rdma_ro_request *ours)
{
	struct rdma_ro_request *request, *next;

	lockdep_assert_held(&adapter->command_lock);
	list_for_each_entry_safe(request, next, &adapter->requests, entry) {
		if (request->state == RDMA_RO_REQUEST_QUEUED)
			rdma_ro_post_request(adapter, request);
		if (!rdma_ro_has_replied(adapter))
			break;

		rdma_ro_complete_request(adapter, request);
	}
	return ours->state == RDMA_RO_REQUEST_REPLIED || ours->state == RDMA_RO_REQUEST_ABORTED;
}

/* True if the request is done already. */
static bool rdma_ro_submit_request(struct rdma_ro_adapter *adapter, struct rdma_ro_request *request)
{
	unsigned long irq_flags;
	bool done;

	spin_lock_irqsave(&adapter->command_lock, irq_flags);
	if (adapter->running)
		list_add_tail(&request->entry, &adapter->requests);
	else
		request->state = RDMA_RO_REQUEST_ABORTED;
	done = rdma_ro_advance(adapter, request);
	spin_unlock_irqrestore(&adapter->command_lock, irq_flags);
	return done;
}

static bool rdma_ro_poll_request(struct rdma_ro_adapter *adapter, struct rdma_ro_request *request)
{
	unsigned long irq_flags;
	bool done;

	spin_lock_irqsave(&adapter->command_lock, irq_flags);
	done = rdma_ro_advance(adapter, request);
	spin_unlock_irqrestore(&adapter->command_lock, irq_flags);
	return done;
}

/*
 * A posted command cannot be taken back, and its caller is about to free the memory that it names.
 * So the only safe way to give up is to halt the device, which aborts every request.
 */
static void rdma_ro_time_out(struct rdma_ro_adapter *adapter, struct rdma_ro_request *request)
{
	const struct rdma_ro_request *posted;
	unsigned long irq_flags;

	spin_lock_irqsave(&adapter->command_lock, irq_flags);
	if (!rdma_ro_advance(adapter, request)) {
		posted = list_first_entry(&adapter->requests, struct rdma_ro_request, entry);
		pci_err(adapter->pdev, "no reply to command %s: halted until the next reset\n",
			rdma_ro_request_name(posted));
		rdma_ro_halt_locked(adapter);
	}
	spin_unlock_irqrestore(&adapter->command_lock, irq_flags);
}

/* On return the request is done, and off the list. */
static void rdma_ro_wait_request(struct rdma_ro_adapter *adapter, struct rdma_ro_request *request,
				 enum rdma_ro_wait wait)
{
	struct pci_dev *pdev = adapter->pdev;
	bool done;

	if (wait == RDMA_RO_WAIT_SLEEP)
		read_poll_timeout(rdma_ro_poll_request, done, done || pci_channel_offline(pdev),
				  RDMA_RO_SLEEP_POLL_US, RDMA_RO_SLEEP_TIMEOUT_US, false, adapter,
				  request);
	else
		read_poll_timeout_atomic(rdma_ro_poll_request, done,
					 done || pci_channel_offline(pdev), RDMA_RO_SPIN_POLL_US,
					 RDMA_RO_SPIN_TIMEOUT_US, false, adapter, request);
	if (!done)
		rdma_ro_time_out(adapter, request);
}

/* Rate-limited, because any process can make a command fail. Returns the errno. */
static int rdma_ro_report_failure(struct rdma_ro_adapter *adapter,
				  const struct rdma_ro_request *request)
{
	u32 result = request->result;
	bool known = result < ARRAY_SIZE(rdma_ro_failures);

	dev_warn_ratelimited(&adapter->pdev->dev,
			     "command %s failed for object %u: %s (result %u)\n",
			     rdma_ro_request_name(request), le32_to_cpu(request->command.object),
			     known ? rdma_ro_failures[result].text : "unknown reason", result);
	return known ? rdma_ro_failures[result].err : -EINVAL;
}

/* The payload and the reply may each be NULL. With -EIO, the reply is left as it was. */
int rdma_ro_run_command(struct rdma_ro_adapter *adapter, enum rdma_ro_command_opcode opcode,
			u32 object, const void *payload, size_t size, struct rdma_ro_reply *reply,
			enum rdma_ro_wait wait)
{
	struct rdma_ro_request request = {
		.command.opcode = cpu_to_le32(opcode),
		.command.object = cpu_to_le32(object),
		.reply = reply,
		.state = RDMA_RO_REQUEST_QUEUED,
	};

	might_sleep_if(wait == RDMA_RO_WAIT_SLEEP);
	if (payload)
		memcpy(request.command.bytes, payload, size);

	if (!rdma_ro_submit_request(adapter, &request))
		rdma_ro_wait_request(adapter, &request, wait);

	if (request.state == RDMA_RO_REQUEST_ABORTED)
		return -EIO;
	/* This one is expected, and not worth a warning; see rdma_ro_detach_mcast(). */
	if (opcode == RDMA_RO_CMD_DETACH_GROUP && request.result == RDMA_RO_ERR_NO_OBJECT)
		return -EINVAL;
	return request.result == RDMA_RO_OK ? 0 : rdma_ro_report_failure(adapter, &request);
}
