/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The entries of the rings that the device shares with the guest. See docs/registers.md.
 * Reserved fields must be zero.
 */
#ifndef RDMA_RO_ABI_QUEUES_H
#define RDMA_RO_ABI_QUEUES_H

#include <linux/types.h>

#include "layout.h"

/*
 * Each entry that the device writes ends in a mark, which does the job of other adapters' owner or
 * phase bit. The mark lands (becomes visible to the CPUs) after the rest of the entry, so the entry
 * with a given index is valid once its mark has this value. No mark is zero, so a zeroed ring is
 * empty.
 */
#define RDMA_RO_MARK(index)	((index) | 0x80000000U)

/* An lkey or rkey is number << 8 | tag: its index in the key table, and 8 bits from software. */
#define RDMA_RO_KEY_TAG_BITS	8

enum rdma_ro_access {
	RDMA_RO_ACCESS_LOCAL_WRITE = 1 << 0,
	RDMA_RO_ACCESS_REMOTE_WRITE = 1 << 1,
	RDMA_RO_ACCESS_REMOTE_READ = 1 << 2,
	RDMA_RO_ACCESS_REMOTE_ATOMIC = 1 << 3,
	RDMA_RO_ACCESS_BIND = 1 << 4,		/* windows may be bound to the region */
	RDMA_RO_ACCESS_ZERO_BASED = 1 << 5,	/* a type 2 window's addresses start at 0 */
	RDMA_RO_ACCESS_REMOTE_FLUSH = 1 << 6,	/* for global visibility */
	RDMA_RO_ACCESS_RELAXED = 1 << 7,	/* payload may carry Relaxed Ordering */
};

enum rdma_ro_opcode {
	RDMA_RO_OP_SEND = 1,
	RDMA_RO_OP_SEND_IMMEDIATE,
	RDMA_RO_OP_SEND_INVALIDATE,
	RDMA_RO_OP_WRITE,
	RDMA_RO_OP_WRITE_IMMEDIATE,
	RDMA_RO_OP_READ,
	RDMA_RO_OP_COMPARE_SWAP,
	RDMA_RO_OP_FETCH_ADD,
	RDMA_RO_OP_FLUSH,
	RDMA_RO_OP_ATOMIC_WRITE,
	RDMA_RO_OP_FAST_REGISTER,	/* privileged queue pairs only */
	RDMA_RO_OP_LOCAL_INVALIDATE,
	RDMA_RO_OP_BIND,
	/* In completions only. */
	RDMA_RO_OP_RECEIVE = 0x80,
	RDMA_RO_OP_RECEIVE_WRITE_IMMEDIATE,
};

enum rdma_ro_send_flag {
	RDMA_RO_SEND_SIGNALED = 1 << 0,
	RDMA_RO_SEND_FENCE = 1 << 1,
	RDMA_RO_SEND_SOLICITED = 1 << 2,
	RDMA_RO_SEND_INLINE = 1 << 3,
};

/* A scatter/gather entry. One of length 0 is skipped, whatever its key. */
struct rdma_ro_sge {
	__le64 address;
	__le32 length;
	__le32 key;
};

struct rdma_ro_wqe_remote {
	__le64 address;
	__le32 key;
	__le32 flush_length;
	__le64 operand;		/* to swap in, to add, or the 8 bytes of an ATOMIC WRITE */
	__le64 compare;
	__u8 flush_type;	/* 1: global visibility, 2: persistence */
	__u8 flush_level;	/* 0: the range, 1: the whole region */
	__u8 reserved[14];
};

struct rdma_ro_wqe_datagram {
	__le32 ah;
	__le32 qpn;
	__le32 qkey;		/* with bit 31 set, the queue pair's own is used */
	__u8 reserved[36];
};

/* For FAST_REGISTER and BIND. The key has the number of the region or window, and its new tag. */
struct rdma_ro_wqe_map {
	__le64 address;
	__le64 length;		/* a BIND of length 0 unbinds a type 1 window */
	__le32 key;
	__le32 access;
	__le32 region_key;	/* BIND */
	__le32 page_count;	/* FAST_REGISTER */
	__le64 page_list;	/* FAST_REGISTER: bus address of an array of __le64 */
	__u8 reserved[8];
};

/* A send work request. Its scatter entries, or its inline bytes, follow it. */
struct rdma_ro_send_wqe {
	__le64 id;
	__u8 opcode;
	__u8 flags;
	__le16 count;		/* of scatter entries, or of inline bytes */
	union {
		__be32 immediate;
		__le32 invalidate_key;
	};
	union {
		struct rdma_ro_wqe_remote remote;
		struct rdma_ro_wqe_datagram datagram;
		struct rdma_ro_wqe_map map;
	};
};

/* A receive work request. Its scatter entries follow it. */
struct rdma_ro_receive_wqe {
	__le64 id;
	__le16 count;
	__u8 reserved[6];
};

/* The values are those of enum ibv_wc_status. */
enum rdma_ro_status {
	RDMA_RO_WC_SUCCESS = 0,
	RDMA_RO_WC_LOCAL_LENGTH = 1,
	RDMA_RO_WC_LOCAL_OPERATION = 2,
	RDMA_RO_WC_LOCAL_PROTECTION = 4,
	RDMA_RO_WC_FLUSHED = 5,
	RDMA_RO_WC_BIND = 6,
	RDMA_RO_WC_BAD_RESPONSE = 7,
	RDMA_RO_WC_LOCAL_ACCESS = 8,
	RDMA_RO_WC_REMOTE_INVALID_REQUEST = 9,
	RDMA_RO_WC_REMOTE_ACCESS = 10,
	RDMA_RO_WC_REMOTE_OPERATION = 11,
	RDMA_RO_WC_RETRY_EXCEEDED = 12,
	RDMA_RO_WC_RNR_RETRY_EXCEEDED = 13,
};

enum rdma_ro_cqe_flag {
	RDMA_RO_CQE_IMMEDIATE = 1 << 0,
	RDMA_RO_CQE_INVALIDATED = 1 << 1,
	/* The buffer starts with the 40-byte GRH, which ends in the IP header. source_* are set. */
	RDMA_RO_CQE_DATAGRAM = 1 << 2,
	RDMA_RO_CQE_VLAN = 1 << 3,
};

/* Programs expect these values in the sl field of a RoCE datagram's work completion. */
enum rdma_ro_network {
	RDMA_RO_NETWORK_IPV6 = 1,
	RDMA_RO_NETWORK_IPV4 = 2,
};

struct rdma_ro_cqe {
	__le64 id;
	__le64 timestamp;	/* nanoseconds */
	__le32 qpn;
	__le32 wqe_index;	/* this slot of the work queue, and all before it, may be reused */
	__le32 length;
	union {
		__be32 immediate;
		__le32 invalidated_key;
	};
	__le32 source_qpn;
	__u8 opcode;		/* valid in errors too, to tell sends from receives */
	__u8 status;
	__u8 flags;
	__u8 network;
	__u8 source_mac[6];
	__le16 vlan_tag;	/* priority and id */
	__u8 reserved[12];
	__le32 mark;
};

enum rdma_ro_event_type {
	RDMA_RO_EVENT_COMPLETION = 1,
	RDMA_RO_EVENT_CQ_OVERRUN,
	RDMA_RO_EVENT_QP_FATAL,
	RDMA_RO_EVENT_QP_INVALID_REQUEST,
	RDMA_RO_EVENT_QP_ACCESS,
	RDMA_RO_EVENT_QP_ESTABLISHED,
	RDMA_RO_EVENT_QP_DRAINED,
	RDMA_RO_EVENT_QP_LAST_WQE,
	RDMA_RO_EVENT_SRQ_LIMIT,
	RDMA_RO_EVENT_LINK,	/* the link went up or down; QUERY_DEVICE says which */
};

/* Events wait inside the device while their ring is full. */
struct rdma_ro_event {
	__le32 type;
	__le32 object;
	__le32 reserved;
	__le32 mark;
};

/*
 * One Ethernet frame, without its checksum. The driver sets the address and length, and a zero
 * mark. The device writes back the length of the frame, or 0 if it failed, and the mark.
 */
struct rdma_ro_frame_descriptor {
	__le64 address;
	__le32 length;
	__le32 mark;
};

RDMA_RO_ASSERT_SIZE(rdma_ro_sge, 16);
RDMA_RO_ASSERT_SIZE(rdma_ro_wqe_remote, 48);
RDMA_RO_ASSERT_SIZE(rdma_ro_wqe_datagram, 48);
RDMA_RO_ASSERT_SIZE(rdma_ro_wqe_map, 48);
RDMA_RO_ASSERT_SIZE(rdma_ro_send_wqe, 64);
RDMA_RO_ASSERT_OFFSET(rdma_ro_send_wqe, opcode, 8);
RDMA_RO_ASSERT_OFFSET(rdma_ro_send_wqe, immediate, 12);
RDMA_RO_ASSERT_OFFSET(rdma_ro_send_wqe, remote, 16);
RDMA_RO_ASSERT_SIZE(rdma_ro_receive_wqe, 16);
RDMA_RO_ASSERT_OFFSET(rdma_ro_receive_wqe, count, 8);

RDMA_RO_ASSERT_SIZE(rdma_ro_cqe, 64);
RDMA_RO_ASSERT_OFFSET(rdma_ro_cqe, qpn, 16);
RDMA_RO_ASSERT_OFFSET(rdma_ro_cqe, immediate, 28);
RDMA_RO_ASSERT_OFFSET(rdma_ro_cqe, opcode, 36);
RDMA_RO_ASSERT_OFFSET(rdma_ro_cqe, source_mac, 40);
RDMA_RO_ASSERT_MARK_IS_LAST(rdma_ro_cqe);
RDMA_RO_ASSERT_SIZE(rdma_ro_event, 16);
RDMA_RO_ASSERT_MARK_IS_LAST(rdma_ro_event);
RDMA_RO_ASSERT_SIZE(rdma_ro_frame_descriptor, 16);
RDMA_RO_ASSERT_OFFSET(rdma_ro_frame_descriptor, length, 8);
RDMA_RO_ASSERT_MARK_IS_LAST(rdma_ro_frame_descriptor);

#endif
