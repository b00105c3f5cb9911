/* SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause */
/*
 * Compile-time checks on the layout of the shared structures. The kernel, the provider, QEMU and
 * the C++ core have no header in common that would supply these, so they use only the compiler.
 */
#ifndef RDMA_RO_ABI_LAYOUT_H
#define RDMA_RO_ABI_LAYOUT_H

#ifdef __cplusplus
#define RDMA_RO_STATIC_ASSERT	static_assert
#else
#define RDMA_RO_STATIC_ASSERT	_Static_assert
#endif

#define RDMA_RO_ASSERT_SIZE(tag, size)						\
	RDMA_RO_STATIC_ASSERT(sizeof(struct tag) == (size),			\
			      "the ABI fixes the size of struct " #tag)

#define RDMA_RO_ASSERT_OFFSET(tag, field, offset)				\
	RDMA_RO_STATIC_ASSERT(__builtin_offsetof(struct tag, field) == (offset),	\
			      "the ABI fixes the offset of " #field " in struct " #tag)

/* The bytes of a strict write land in rising order, so only its last word can vouch for the rest. */
#define RDMA_RO_ASSERT_MARK_IS_LAST(tag)					\
	RDMA_RO_STATIC_ASSERT(__builtin_offsetof(struct tag, mark) + 4 == sizeof(struct tag),	\
			      "the mark must be the last 32 bits of struct " #tag)

#endif
