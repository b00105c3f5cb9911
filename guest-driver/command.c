// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/* The command queue, and switching the device on and off. */
#include <linux/dma-mapping.h>
#include <linux/iopoll.h>

#include "adapter.h"

#define RDMA_RO_REPLY_POLL_US 5
#define RDMA_RO_REPLY_TIMEOUT_US (4 * USEC_PER_SEC)

int rdma_ro_commands_init(struct rdma_ro_adapter *adapter)
{
	spin_lock_init(&adapter->command_lock);
	adapter->commands = dmam_alloc_coherent(&adapter->pdev->dev, RDMA_RO_PAGE_SIZE,
						&adapter->commands_bus, GFP_KERNEL);
	return adapter->commands ? 0 : -ENOMEM;
}

/* Someone may have cleared these bits behind the driver's back. True if so. */
static bool rdma_ro_restore_command(struct pci_dev *pdev, u16 bits)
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
	/* If this write were lost, the device could later go on with memory that has been freed. */
	rdma_ro_restore_command(adapter->pdev, PCI_COMMAND_MEMORY);
	writel(0, adapter->registers + RDMA_RO_REG_CONTROL);
	/* The read lands every held write, so the memory that they aim at may then be freed. */
	readl(adapter->registers + RDMA_RO_REG_CONTROL);
}

void rdma_ro_enable(struct rdma_ro_adapter *adapter)
{
	void __iomem *registers = adapter->registers;
	unsigned long irq_flags;

	/* An earlier kernel may have left it running. */
	rdma_ro_disable(adapter);
	pci_set_master(adapter->pdev);

	spin_lock_irqsave(&adapter->command_lock, irq_flags);
	memset(adapter->commands, 0, RDMA_RO_PAGE_SIZE);
	adapter->command_index = 0;
	writel(lower_32_bits(adapter->commands_bus), registers + RDMA_RO_REG_COMMAND_RING_LOW);
	writel(upper_32_bits(adapter->commands_bus), registers + RDMA_RO_REG_COMMAND_RING_HIGH);
	writel(RDMA_RO_CONTROL_ENABLE, registers + RDMA_RO_REG_CONTROL);
	WRITE_ONCE(adapter->running, true);
	spin_unlock_irqrestore(&adapter->command_lock, irq_flags);
}

static void rdma_ro_halt_locked(struct rdma_ro_adapter *adapter)
{
	rdma_ro_disable(adapter);
	/* Orders the device's last writes before the flag. Pairs with rdma_ro_halted(). */
	smp_store_release(&adapter->running, false);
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

static int rdma_ro_errno(enum rdma_ro_result result)
{
	switch (result) {
	case RDMA_RO_OK:
		return 0;
	case RDMA_RO_ERR_OPCODE:
		return -EOPNOTSUPP;
	case RDMA_RO_ERR_EXISTS:
		return -EEXIST;
	case RDMA_RO_ERR_BUSY:
		return -EBUSY;
	case RDMA_RO_ERR_LIMIT:
		return -ENOMEM;
	case RDMA_RO_ERR_DMA:
		return -EFAULT;
	default:
		return -EINVAL;
	}
}

static bool rdma_ro_await_reply(struct pci_dev *pdev, const __le32 *mark, u32 index)
{
	bool landed;

	read_poll_timeout_atomic(rdma_ro_landed, landed, landed || pci_channel_offline(pdev),
				 RDMA_RO_REPLY_POLL_US, RDMA_RO_REPLY_TIMEOUT_US, false, mark,
				 index);
	return landed;
}

static int rdma_ro_submit_locked(struct rdma_ro_adapter *adapter,
				 const struct rdma_ro_command *command, struct rdma_ro_reply *reply)
{
	struct rdma_ro_command_slot *slot;
	u32 index;

	if (!adapter->running)
		return -EIO;

	index = adapter->command_index++;
	slot = &adapter->commands[index % RDMA_RO_COMMAND_SLOTS];
	slot->command = *command;
	rdma_ro_doorbell(adapter, RDMA_RO_DB_COMMAND, 0, adapter->command_index);

	/* Callers cannot sleep until someone sets Bus Master Enable again. */
	if (!rdma_ro_landed(&slot->reply.mark, index) &&
	    rdma_ro_restore_command(adapter->pdev, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER))
		rdma_ro_doorbell(adapter, RDMA_RO_DB_COMMAND, 0, adapter->command_index);

	if (!rdma_ro_await_reply(adapter->pdev, &slot->reply.mark, index)) {
		pci_err(adapter->pdev, "no reply to command %u: halted until the next reset\n",
			le32_to_cpu(command->opcode));
		rdma_ro_halt_locked(adapter);
		return -EIO;
	}

	if (reply)
		*reply = slot->reply;
	return rdma_ro_errno(le32_to_cpu(slot->reply.result));
}

static int rdma_ro_submit(struct rdma_ro_adapter *adapter, const struct rdma_ro_command *command,
			  struct rdma_ro_reply *reply)
{
	unsigned long irq_flags;
	int err;

	spin_lock_irqsave(&adapter->command_lock, irq_flags);
	err = rdma_ro_submit_locked(adapter, command, reply);
	spin_unlock_irqrestore(&adapter->command_lock, irq_flags);
	return err;
}

int rdma_ro_execute(struct rdma_ro_adapter *adapter, enum rdma_ro_command_opcode opcode, u32 object,
		    const void *payload, size_t size)
{
	struct rdma_ro_command command = {
		.opcode = cpu_to_le32(opcode),
		.object = cpu_to_le32(object),
	};

	memcpy(command.bytes, payload, size);
	return rdma_ro_submit(adapter, &command, NULL);
}

/* Runs a command that has no payload. */
int rdma_ro_query(struct rdma_ro_adapter *adapter, enum rdma_ro_command_opcode opcode, u32 object,
		  struct rdma_ro_reply *reply)
{
	struct rdma_ro_command command = {
		.opcode = cpu_to_le32(opcode),
		.object = cpu_to_le32(object),
	};

	return rdma_ro_submit(adapter, &command, reply);
}

/* A halted device has no objects left, so there this succeeds. */
int rdma_ro_destroy(struct rdma_ro_adapter *adapter, enum rdma_ro_command_opcode opcode, u32 object)
{
	int err = rdma_ro_query(adapter, opcode, object, NULL);

	return err == -EIO ? 0 : err;
}
