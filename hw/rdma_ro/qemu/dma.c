/*
 * rdma-ro: access to guest memory, in an order that a running vCPU can rely on
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "exec/load-observer.h"
#include "exec/memory.h"
#include "hw/core/cpu.h"
#include "qemu/atomic128.h"
#include "rdma_ro.h"
#include "trace.h"

#define CACHE_LINE_SIZE 64
#define MAX_COPY_TRIES 16

/*
 * A host with atomic 16-byte loads (HAVE_ATOMIC128_RO) also stores an aligned
 * Vector atomically.
 */
typedef uint64_t Vector __attribute__((vector_size(16)));
typedef Vector UnalignedVector __attribute__((aligned(1)));

/*
 * Stores aligned words at ascending addresses, as a PCIe write does (rule 8).
 * memcpy() may store in any order, and may tear a word.
 */
static void store_ascending(uint8_t *to, const uint8_t *from, size_t len)
{
    const size_t widest = HAVE_ATOMIC128_RO ? 16 : 8;

    while (len) {
        size_t size = MIN(pow2floor(len), 1 << ctz64((uintptr_t)to | widest));

        switch (size) {
        case 16:
            for (size = 0; len - size >= 16; size += 16) {
                smp_wmb(); /* the lower addresses first */
                *(volatile Vector *)(to + size) =
                    *(const UnalignedVector *)(from + size);
            }
            break;
        case 8:
            qatomic_store_release((uint64_t *)to, ldq_he_p(from));
            break;
        case 4:
            qatomic_store_release((uint32_t *)to, ldl_he_p(from));
            break;
        case 2:
            qatomic_store_release((uint16_t *)to, lduw_he_p(from));
            break;
        default:
            qatomic_store_release(to, *from);
        }
        to += size;
        from += size;
        len -= size;
    }
}

/* Copies, and returns whether the source still matches the copy. */
static bool copy_was_stable(uint8_t *to, const uint8_t *from, size_t len)
{
    memcpy(to, from, len);
    smp_rmb(); /* the copy's loads before those of the comparison */
    return !memcmp(to, from, len);
}

static bool try_copy_line(uint8_t *to, const uint8_t *from, size_t len)
{
    for (int i = 0; i < MAX_COPY_TRIES; i++) {
        if (copy_was_stable(to, from, len)) {
            return true;
        }
    }
    return false;
}

/* Takes every other vCPU out of guest code, until we release the BQL. */
static void stall_vcpus(void)
{
    for (CPUState *cpu = first_cpu; cpu; cpu = CPU_NEXT(cpu)) {
        if (cpu != current_cpu) {
            cpu_exit(cpu);
            qemu_cpu_kick(cpu);
        }
    }
    cpus_await_kicked();
    smp_rmb(); /* their last stores before our loads */
}

/*
 * A real root complex reads each cache line atomically, and programs that keep
 * a version number in each line rely on that. So copy a line again if a vCPU
 * changed it meanwhile, and stall the vCPUs if that keeps happening.
 */
static void copy_lines(uint8_t *to, const uint8_t *from, size_t len)
{
    if (copy_was_stable(to, from, len)) {
        return;
    }
    while (len) {
        size_t size =
            MIN(len, CACHE_LINE_SIZE - (uintptr_t)from % CACHE_LINE_SIZE);

        if (!try_copy_line(to, from, size)) {
            trace_rdma_ro_stall_vcpus();
            stall_vcpus();
            memcpy(to, from, len);
            return;
        }
        to += size;
        from += size;
        len -= size;
    }
}

/* Does a load on behalf of a vCPU. If it is aligned, it is atomic. */
void rdma_ro_load_untorn(uint8_t *to, const uint8_t *from, size_t len)
{
    switch (QEMU_PTR_IS_ALIGNED(from, len) ? len : 0) {
    case 16:
        /* volatile, so that it stays one load */
        *(UnalignedVector *)to = *(const volatile Vector *)from;
        break;
    case 8:
        stq_he_p(to, qatomic_read((const uint64_t *)from));
        break;
    case 4:
        stl_he_p(to, qatomic_read((const uint32_t *)from));
        break;
    case 2:
        stw_he_p(to, qatomic_read((const uint16_t *)from));
        break;
    default:
        memcpy(to, from, len);
    }
}

/*
 * Fails for anything but RAM, so that the guest cannot aim DMA at the registers
 * of this or another device.
 */
static bool rdma_ro_dma(RdmaRoState *s, uint64_t addr, uint8_t *buf, size_t len,
                        bool is_write)
{
    const MemTxAttrs attrs = { .memory = true };

    while (len) {
        hwaddr size = len;
        ram_addr_t offset;
        uint8_t *ram = address_space_map(s->dma, addr, &size, is_write, attrs);

        if (!ram) {
            return false;
        }
        if (!memory_region_from_host(ram, &offset)) {
            address_space_unmap(s->dma, ram, size, false, 0);
            return false;
        }
        if (is_write) {
            store_ascending(ram, buf, size);
        } else {
            copy_lines(buf, ram, size);
        }
        address_space_unmap(s->dma, ram, size, is_write, size);
        addr += size;
        buf += size;
        len -= size;
    }
    return true;
}

bool rdma_ro_dma_read(void *opaque, uint64_t addr, uint8_t *buf, size_t len)
{
    /* Order our earlier stores before these loads: no read passes a write. */
    smp_mb();
    return rdma_ro_dma(opaque, addr, buf, len, false);
}

bool rdma_ro_dma_write(void *opaque, uint64_t addr, const uint8_t *buf,
                       size_t len)
{
    return rdma_ro_dma(opaque, addr, (uint8_t *)buf, len, true);
}
