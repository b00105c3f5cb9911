/*
 * rdma-ro: an x86-64 vCPU's PC, registers and stack, during a load
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/translation-block.h"
#include "tcg/insn-start-words.h"
#include "rdma_ro.h"

#define CALL_RELATIVE 0xe8
#define CALL_INDIRECT 0xff
#define LONGEST_CALL 7

/*
 * Fails for anything but RAM. An MMIO read would take the BQL, which must not
 * be taken while the detector's lock is held.
 */
static bool read_physical(CPUState *cpu, hwaddr addr, void *buf, size_t len)
{
    const MemTxAttrs attrs = { .memory = true };
    MemoryRegion *mr;
    hwaddr offset, size = len;

    RCU_READ_LOCK_GUARD();
    mr = address_space_translate(cpu->as, addr, &offset, &size, false, attrs);
    if (size < len || !memory_access_is_direct(mr, false, attrs)) {
        return false;
    }
    memcpy(buf, memory_region_get_ram_ptr(mr) + offset, len);
    return true;
}

/*
 * Walks the guest's page tables. QEMU's own walk would do MMIO if the guest
 * pointed a table at a device; see read_physical().
 */
static bool translate(CPUState *cpu, vaddr addr, hwaddr *physical)
{
    CPUX86State *env = cpu_env(cpu);
    int shift = env->cr[4] & CR4_LA57_MASK ? 57 : 48;
    uint64_t entry = env->cr[3];

    if (!(env->hflags & HF_LMA_MASK)) {
        return false;
    }
    do {
        hwaddr table = entry & PG_ADDRESS_MASK;

        shift -= 9;
        if (!read_physical(cpu, table + 8 * extract64(addr, shift, 9), &entry,
                           sizeof(entry)) ||
            !(entry & PG_PRESENT_MASK)) {
            return false;
        }
    } while (shift > TARGET_PAGE_BITS && !(entry & PG_PSE_MASK));
    *physical = deposit64(entry & PG_ADDRESS_MASK, 0, shift, addr);
    return true;
}

/* Returns how many bytes could be read. */
static size_t read_virtual(CPUState *cpu, vaddr addr, void *buf, size_t len)
{
    size_t done = 0;

    while (done < len) {
        vaddr offset = (addr + done) & ~TARGET_PAGE_MASK;
        size_t size = MIN(len - done, TARGET_PAGE_SIZE - offset);
        hwaddr physical;

        if (!translate(cpu, addr + done, &physical) ||
            !read_physical(cpu, physical, buf + done, size)) {
            break;
        }
        done += size;
    }
    return done;
}

/* Whether @addr looks like a return address: the bytes before it are a CALL. */
static bool follows_call(CPUState *cpu, vaddr addr)
{
    uint8_t code[LONGEST_CALL];
    const uint8_t *end = code + sizeof(code);

    if (read_virtual(cpu, addr - sizeof(code), code, sizeof(code)) !=
        sizeof(code)) {
        return false;
    }
    for (int len = 2; len <= LONGEST_CALL; len++) {
        /* An indirect CALL is FF /2: the reg field of its ModRM byte is 2. */
        if (end[-len] == CALL_INDIRECT && extract8(end[1 - len], 3, 3) == 2) {
            return true;
        }
    }
    return end[-5] == CALL_RELATIVE;
}

/*
 * TCG writes the general registers back before each load, since it may fault.
 * It does not update EIP, which we recover from the unwind data.
 */
static vaddr load_pc(const RdmaRoLoad *load)
{
    CPUX86State *env = cpu_env(load->cpu);
    uint64_t data[TARGET_INSN_START_WORDS];

    if (!cpu_unwind_state_data(load->cpu, load->host_pc, data)) {
        return env->eip;
    }
    return tcg_cflags_has(load->cpu, CF_PCREL)
               ? (env->eip & TARGET_PAGE_MASK) | data[0]
               : data[0];
}

/*
 * A site identifies the code that does a load. In a leaf function such as
 * memcpy() the top of the stack is often the return address, and then the site
 * includes it, to tell the function's callers apart.
 */
RdmaRoSite rdma_ro_cpu_site(void *opaque)
{
    RdmaRoLoad *load = opaque;
    CPUX86State *env = cpu_env(load->cpu);
    bool user = (env->hflags & HF_CPL_MASK) == 3;
    uint64_t top = 0;

    read_virtual(load->cpu, env->regs[R_ESP], &top, sizeof(top));
    return (RdmaRoSite){
        .address_space = user ? env->cr[3] & TARGET_PAGE_MASK : 0,
        .pc = load_pc(load),
        .caller = follows_call(load->cpu, le64_to_cpu(top)) ? top : 0,
    };
}

/* The general registers, in the order of their DWARF numbers. */
void rdma_ro_cpu_registers(void *opaque, uint64_t registers[16])
{
    static const uint8_t dwarf_order[] = { R_EAX, R_EDX, R_ECX, R_EBX,
                                           R_ESI, R_EDI, R_EBP, R_ESP };
    RdmaRoLoad *load = opaque;
    CPUX86State *env = cpu_env(load->cpu);

    for (size_t i = 0; i < 16; i++) {
        registers[i] =
            env->regs[i < ARRAY_SIZE(dwarf_order) ? dwarf_order[i] : i];
    }
}

size_t rdma_ro_cpu_stack(void *opaque, uint8_t *buf, size_t len)
{
    RdmaRoLoad *load = opaque;

    return read_virtual(load->cpu, cpu_env(load->cpu)->regs[R_ESP], buf, len);
}
