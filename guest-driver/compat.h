/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * The driver is written for the newest Linux. This bridges to older ones, back to Debian 13's.
 * Kbuild sets each HAVE_ macro by searching the kernel's headers, because backports and development
 * trees make a version number unreliable.
 */
#ifndef RDMA_RO_COMPAT_H
#define RDMA_RO_COMPAT_H

#include <rdma/ib_umem.h>
#include <rdma/ib_verbs.h>

#ifndef HAVE_IB_UMEM_GET_VA
#define ib_umem_get_va ib_umem_get
#endif

#ifdef HAVE_RESIZE_USER_CQ
#define RDMA_RO_CQ_SIZE unsigned int
#else
#define RDMA_RO_CQ_SIZE int
#define resize_user_cq resize_cq
#endif

/* Newer kernels pass reg_user_mr a DMA handle. It is always NULL, as we have no alloc_dmah. */
#ifdef HAVE_IB_DMAH
#define RDMA_RO_AFTER_DMAH(parameter) struct ib_dmah *dmah, parameter
#else
#define RDMA_RO_AFTER_DMAH(parameter) parameter
#endif

/* Whether ib_core calls pre_destroy_cq, to stop a CQ's events before it cancels its poll work. */
#ifdef HAVE_PRE_DESTROY_CQ
#define RDMA_RO_CORE_STOPS_EVENTS true
#else
#define RDMA_RO_CORE_STOPS_EVENTS false
#endif

/* Whether ib_core itself turns the netdev's changes into port events. */
#ifdef HAVE_REPORT_PORT_EVENT
#define RDMA_RO_CORE_REPORTS_PORT true
#else
#define RDMA_RO_CORE_REPORTS_PORT false
#endif

#endif
