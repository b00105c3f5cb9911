/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* Running commands. A command fails with -EIO if, and only if, the device is halted. */
#ifndef RDMA_RO_COMMAND_H
#define RDMA_RO_COMMAND_H

#include "adapter.h"

/* How a caller waits for a reply. */
enum rdma_ro_wait {
	RDMA_RO_WAIT_SLEEP,
	RDMA_RO_WAIT_SPIN, /* safe in any context, and has a much shorter timeout */
};

int rdma_ro_commands_init(struct rdma_ro_adapter *adapter);
void rdma_ro_enable(struct rdma_ro_adapter *adapter);
void rdma_ro_halt(struct rdma_ro_adapter *adapter);
int rdma_ro_run_command(struct rdma_ro_adapter *adapter, enum rdma_ro_command_opcode opcode,
			u32 object, const void *payload, size_t size, struct rdma_ro_reply *reply,
			enum rdma_ro_wait wait);

/* Runs a command that has a payload and returns no data. May sleep. */
static inline int rdma_ro_execute(struct rdma_ro_adapter *adapter,
				  enum rdma_ro_command_opcode opcode, u32 object,
				  const void *payload, size_t size)
{
	return rdma_ro_run_command(adapter, opcode, object, payload, size, NULL,
				   RDMA_RO_WAIT_SLEEP);
}

/* Runs a command that has no payload. May sleep. */
static inline int rdma_ro_query(struct rdma_ro_adapter *adapter, enum rdma_ro_command_opcode opcode,
				u32 object, struct rdma_ro_reply *reply)
{
	return rdma_ro_run_command(adapter, opcode, object, NULL, 0, reply, RDMA_RO_WAIT_SLEEP);
}

/* Destroys an object. May sleep. Succeeds on a halted device, which has no objects left. */
static inline int rdma_ro_destroy(struct rdma_ro_adapter *adapter,
				  enum rdma_ro_command_opcode opcode, u32 object)
{
	int err = rdma_ro_query(adapter, opcode, object, NULL);

	return err == -EIO ? 0 : err;
}

#endif
