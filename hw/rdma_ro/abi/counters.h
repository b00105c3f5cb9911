/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/* The device's counters, in the order of QUERY_COUNTERS. docs/registers.md says what each counts. */
#ifndef RDMA_RO_ABI_COUNTERS_H
#define RDMA_RO_ABI_COUNTERS_H

#define RDMA_RO_COUNTERS(X)			\
	X(relaxed_tlps)				\
	X(strict_tlps)				\
	X(held_writes)				\
	X(overtakes)				\
	X(flushes_by_strict_write)		\
	X(flushes_by_device_read)		\
	X(flushes_by_register_read)		\
	X(flushes_by_config_access)		\
	X(flushes_by_timer)			\
	X(flushes_by_capacity)			\
	X(flushes_by_stop)			\
	X(lost_writes)				\
	X(dma_faults)				\
	X(guest_errors)				\
	X(tx_roce_packets)			\
	X(tx_roce_bytes)			\
	X(rx_roce_packets)			\
	X(rx_roce_bytes)			\
	X(rx_roce_dropped)			\
	X(rx_icrc_errors)			\
	X(rx_send_requests)			\
	X(rx_write_requests)			\
	X(rx_read_requests)			\
	X(rx_atomic_requests)			\
	X(duplicate_request)			\
	X(out_of_sequence)			\
	X(out_of_buffer)			\
	X(packet_seq_err)			\
	X(implied_nak_seq_err)			\
	X(rnr_nak_received)			\
	X(local_ack_timeout_err)		\
	X(req_cqe_error)			\
	X(resp_cqe_error)			\
	X(tx_link_full)				\
	X(rx_ethernet_dropped)			\
	X(np_ecn_marked_roce_packets)		\
	X(np_cnp_sent)				\
	X(rp_cnp_handled)			\
	X(rp_cnp_ignored)			\
	X(link_lost)				\
	X(link_duplicated)			\
	X(link_reordered)			\
	X(link_corrupted)			\
	X(link_marked)				\
	X(link_queue_drops)			\
	X(link_stalled)				\
	X(program_overtakes)

#endif
