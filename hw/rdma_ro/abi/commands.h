/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The command queue. See docs/registers.md. Reserved fields must be zero. */
#ifndef RDMA_RO_ABI_COMMANDS_H
#define RDMA_RO_ABI_COMMANDS_H

#include <linux/types.h>

#include "layout.h"
#include "registers.h"

/* The comment beside an opcode names the member of struct rdma_ro_command that it takes. */
enum rdma_ro_command_opcode {
	RDMA_RO_CMD_QUERY_DEVICE = 1,
	RDMA_RO_CMD_QUERY_COUNTERS,	/* counters */
	RDMA_RO_CMD_SET_EVENT_RING,	/* ring */
	RDMA_RO_CMD_SET_PORT,		/* port */
	RDMA_RO_CMD_START_ETHERNET,	/* ethernet */
	RDMA_RO_CMD_STOP_ETHERNET,
	RDMA_RO_CMD_SET_GID,		/* gid */
	RDMA_RO_CMD_CLEAR_GID,
	RDMA_RO_CMD_CREATE_KEY,		/* key */
	RDMA_RO_CMD_MODIFY_KEY,		/* key; with no pages, the region keeps its range */
	RDMA_RO_CMD_DESTROY_KEY,
	RDMA_RO_CMD_CREATE_CQ,		/* cq */
	RDMA_RO_CMD_RESIZE_CQ,		/* ring; software copies unread entries afterwards */
	RDMA_RO_CMD_DESTROY_CQ,
	RDMA_RO_CMD_CREATE_QP,		/* qp */
	RDMA_RO_CMD_MODIFY_QP,		/* modify_qp */
	RDMA_RO_CMD_QUERY_QP,
	RDMA_RO_CMD_DESTROY_QP,
	RDMA_RO_CMD_CREATE_SRQ,		/* srq */
	RDMA_RO_CMD_RESIZE_SRQ,		/* ring; software copies posted entries beforehand */
	RDMA_RO_CMD_ARM_SRQ,		/* srq_limit */
	RDMA_RO_CMD_QUERY_SRQ,
	RDMA_RO_CMD_DESTROY_SRQ,
	RDMA_RO_CMD_CREATE_AH,		/* ah */
	RDMA_RO_CMD_DESTROY_AH,
	RDMA_RO_CMD_ATTACH_GROUP,	/* group; the object is a queue pair */
	RDMA_RO_CMD_DETACH_GROUP,	/* group */
};

enum rdma_ro_result {
	RDMA_RO_OK,
	RDMA_RO_ERR_OPCODE,
	RDMA_RO_ERR_ARGUMENT,
	RDMA_RO_ERR_NO_OBJECT,
	RDMA_RO_ERR_EXISTS,
	RDMA_RO_ERR_BUSY,	/* another object refers to this one */
	RDMA_RO_ERR_STATE,
	RDMA_RO_ERR_LIMIT,
	RDMA_RO_ERR_DMA,
};

/*
 * The bus addresses of whole pages, in a chain of chunks. The device copies them during the
 * command, so the chunks may be freed once it has replied.
 */
#define RDMA_RO_CHUNK_PAGES	511

struct rdma_ro_page_chunk {
	__le64 page[RDMA_RO_CHUNK_PAGES];
	__le64 next;
};

struct rdma_ro_pages {
	__le64 first_chunk;
	__le32 count;
	__le32 reserved;
};

/*
 * A ring has depth entries of stride bytes. Both are powers of two, and the ring has exactly as
 * many pages as it needs. The stride is 64 to 1024 for a send queue, 16 to 512 for a receive queue,
 * and the size of an entry for any other ring. Resizing a ring does not change its indexes.
 */
struct rdma_ro_ring {
	struct rdma_ro_pages pages;
	__le32 depth;
	__le32 stride;
};

/* The device writes the first count of RDMA_RO_COUNTERS to the address, as an array of __le64. */
struct rdma_ro_cmd_counters {
	__le64 address;
	__le64 count;
};

enum rdma_ro_port_flag {
	RDMA_RO_PORT_ENABLED = 1 << 0,
	RDMA_RO_PORT_PROMISCUOUS = 1 << 1,
};

struct rdma_ro_cmd_port {
	__u8 mac[6];
	__le16 flags;
};

/* Both rings hold struct rdma_ro_frame_descriptor. Their indexes start at 0. */
struct rdma_ro_cmd_ethernet {
	struct rdma_ro_ring send;
	struct rdma_ro_ring receive;
};

#define RDMA_RO_NO_VLAN	0xffff

struct rdma_ro_cmd_gid {
	__u8 gid[16];
	__u8 mac[6];
	__le16 vlan_id;
};

enum rdma_ro_key_kind {
	RDMA_RO_KEY_REGION = 1,	/* a memory region; starts at the address's page offset */
	RDMA_RO_KEY_PHYSICAL,	/* a DMA key: its addresses are bus addresses */
	RDMA_RO_KEY_FAST,	/* unusable until a FAST_REGISTER work request */
	RDMA_RO_KEY_WINDOW_1,	/* a memory window: unusable until a BIND work request */
	RDMA_RO_KEY_WINDOW_2,
};

/* The object is the key's number. A protection domain is any number that the driver chooses. */
struct rdma_ro_cmd_key {
	__u8 kind;
	__u8 tag;
	__le16 access;
	__le32 pd;
	__le64 address;
	__le64 length;
	struct rdma_ro_pages pages;
};

struct rdma_ro_cmd_cq {
	struct rdma_ro_ring ring;
	__le32 doorbell_page;
	__le32 reserved;
};

enum rdma_ro_qp_type {
	RDMA_RO_QP_RC = 1,
	RDMA_RO_QP_UC,
	RDMA_RO_QP_UD,	/* number 1, if privileged, is the GSI queue pair */
};

enum rdma_ro_qp_flag {
	RDMA_RO_QP_PRIVILEGED = 1 << 0,	/* the kernel's: it may post FAST_REGISTER */
	RDMA_RO_QP_USES_SRQ = 1 << 1,	/* then the queue pair has no receive ring */
};

struct rdma_ro_cmd_qp {
	struct rdma_ro_ring send;
	struct rdma_ro_ring receive;
	__le32 pd;
	__le32 send_cq;
	__le32 receive_cq;
	__le32 srq;
	__le32 doorbell_page;
	__u8 type;
	__u8 flags;
	__le16 reserved;
};

struct rdma_ro_address {
	__u8 gid[16];
	__u8 mac[6];
	__le16 udp_source_port;
	__le32 flow_label;
	__u8 source_gid_index;
	__u8 hop_limit;
	__u8 traffic_class;
	__u8 service_level;	/* the priority in a VLAN tag */
};

/* The values are those of enum ibv_qp_state. A move to RESET sets both rings' indexes to 0. */
enum rdma_ro_qp_state {
	RDMA_RO_QPS_RESET,
	RDMA_RO_QPS_INIT,
	RDMA_RO_QPS_RTR,
	RDMA_RO_QPS_RTS,
	RDMA_RO_QPS_SQD,
	RDMA_RO_QPS_SQE,
	RDMA_RO_QPS_ERROR,
};

/* Which fields of struct rdma_ro_cmd_modify_qp to set, like the mask of ibv_modify_qp(). */
enum rdma_ro_qp_field {
	RDMA_RO_QPF_STATE = 1 << 0,
	RDMA_RO_QPF_ACCESS = 1 << 1,
	RDMA_RO_QPF_ADDRESS = 1 << 2,
	RDMA_RO_QPF_PATH_MTU = 1 << 3,
	RDMA_RO_QPF_REMOTE_QPN = 1 << 4,
	RDMA_RO_QPF_SEND_PSN = 1 << 5,
	RDMA_RO_QPF_RECEIVE_PSN = 1 << 6,
	RDMA_RO_QPF_QKEY = 1 << 7,
	RDMA_RO_QPF_TIMEOUT = 1 << 8,
	RDMA_RO_QPF_RETRIES = 1 << 9,
	RDMA_RO_QPF_RNR_RETRIES = 1 << 10,
	RDMA_RO_QPF_RNR_TIMER = 1 << 11,
	RDMA_RO_QPF_READS_OUT = 1 << 12,
	RDMA_RO_QPF_READS_IN = 1 << 13,
	RDMA_RO_QPF_DRAINED_EVENT = 1 << 14,	/* with a move to SQD: raise QP_DRAINED */
};

/* Timeouts and retry counts are encoded as in struct ibv_qp_attr. */
struct rdma_ro_cmd_modify_qp {
	struct rdma_ro_address address;
	__le32 fields;
	__le32 remote_qpn;
	__le32 send_psn;
	__le32 receive_psn;
	__le32 qkey;
	__le16 path_mtu;	/* bytes; for UD, the largest datagram; 4096 until set */
	__le16 access;		/* REMOTE_WRITE, REMOTE_READ and REMOTE_ATOMIC */
	__u8 state;
	__u8 timeout;
	__u8 retries;
	__u8 rnr_retries;
	__u8 rnr_timer;
	__u8 reads_out;		/* max_rd_atomic */
	__u8 reads_in;		/* max_dest_rd_atomic */
	__u8 reserved;
};

struct rdma_ro_cmd_srq {
	struct rdma_ro_ring ring;
	__le32 pd;
	__le32 doorbell_page;
};

struct rdma_ro_cmd_ah {
	struct rdma_ro_address address;
	__le32 pd;
	__le32 reserved;
};

struct rdma_ro_command {
	__le32 opcode;
	__le32 object;		/* the number of the object that the command is about */
	union {
		__u8 bytes[120];
		struct rdma_ro_cmd_counters counters;
		struct rdma_ro_ring ring;
		struct rdma_ro_cmd_port port;
		struct rdma_ro_cmd_ethernet ethernet;
		struct rdma_ro_cmd_gid gid;
		struct rdma_ro_cmd_key key;
		struct rdma_ro_cmd_cq cq;
		struct rdma_ro_cmd_qp qp;
		struct rdma_ro_cmd_modify_qp modify_qp;
		struct rdma_ro_cmd_srq srq;
		__le32 srq_limit;	/* one event when fewer receives remain; 0 disarms */
		struct rdma_ro_cmd_ah ah;
		__u8 group[16];		/* a multicast GID */
	};
};

enum rdma_ro_device_flag {
	RDMA_RO_DEVICE_LINK_UP = 1 << 0,
	RDMA_RO_DEVICE_DATA_IN_ORDER = 1 << 1,	/* a message for a strict key lands in order */
};

struct rdma_ro_reply_qp {
	__le32 send_psn;
	__le32 receive_psn;
	__u8 state;
	__u8 draining;
	__le16 reserved;
};

struct rdma_ro_reply {
	union {
		__u8 bytes[120];
		__le32 device_flags;
		struct rdma_ro_reply_qp qp;
		__le32 srq_limit;
	};
	__le32 result;		/* enum rdma_ro_result */
	__le32 mark;		/* see RDMA_RO_MARK() */
};

/* The command ring is one page of these. Commands run in order, and raise no interrupt. */
struct rdma_ro_command_slot {
	struct rdma_ro_command command;
	struct rdma_ro_reply reply;
};

#define RDMA_RO_COMMAND_SLOTS	16

RDMA_RO_ASSERT_SIZE(rdma_ro_page_chunk, RDMA_RO_PAGE_SIZE);
RDMA_RO_ASSERT_SIZE(rdma_ro_pages, 16);
RDMA_RO_ASSERT_SIZE(rdma_ro_ring, 24);
RDMA_RO_ASSERT_SIZE(rdma_ro_address, 32);
RDMA_RO_ASSERT_SIZE(rdma_ro_cmd_counters, 16);
RDMA_RO_ASSERT_SIZE(rdma_ro_cmd_port, 8);
RDMA_RO_ASSERT_SIZE(rdma_ro_cmd_ethernet, 48);
RDMA_RO_ASSERT_SIZE(rdma_ro_cmd_gid, 24);
RDMA_RO_ASSERT_SIZE(rdma_ro_cmd_key, 40);
RDMA_RO_ASSERT_SIZE(rdma_ro_cmd_cq, 32);
RDMA_RO_ASSERT_SIZE(rdma_ro_cmd_qp, 72);
RDMA_RO_ASSERT_SIZE(rdma_ro_cmd_modify_qp, 64);
RDMA_RO_ASSERT_SIZE(rdma_ro_cmd_srq, 32);
RDMA_RO_ASSERT_SIZE(rdma_ro_cmd_ah, 40);

RDMA_RO_ASSERT_SIZE(rdma_ro_command, 128);
RDMA_RO_ASSERT_OFFSET(rdma_ro_command, bytes, 8);
RDMA_RO_ASSERT_SIZE(rdma_ro_reply_qp, 12);
RDMA_RO_ASSERT_SIZE(rdma_ro_reply, 128);
RDMA_RO_ASSERT_OFFSET(rdma_ro_reply, result, 120);
RDMA_RO_ASSERT_MARK_IS_LAST(rdma_ro_reply);
RDMA_RO_ASSERT_SIZE(rdma_ro_command_slot, RDMA_RO_PAGE_SIZE / RDMA_RO_COMMAND_SLOTS);
RDMA_RO_ASSERT_OFFSET(rdma_ro_command_slot, reply, 128);

#endif
