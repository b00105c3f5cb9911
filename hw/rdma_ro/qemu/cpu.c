/*
 * rdma-ro: an x86-64 vCPU's PC, registers and stack, during a load
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/translation-block.h"
#include "qemu/units.h"
#include "tcg/insn-start-words.h"
#include "rdma_ro.h"

#define CALL_RELATIVE 0xe8
#define CALL_INDIRECT 0xff
#define LONGEST_CALL 7
#define LARGEST_FRAME (64 * KiB)

/* Linux's kernel stacks are aligned to their size, which KASAN doubles. */
#define KERNEL_STACK_SIZE (16 * KiB)
#define LINUX_USER_CS 0x33
#define LINUX_USER_SS 0x2b

/* What Linux saves at the top of that stack when a process enters it. */
typedef struct LinuxEntryFrame {
    uint64_t r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
    uint64_t orig_ax, ip, cs, flags, sp, ss;
} LinuxEntryFrame;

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

static bool is_in_kernel(CPUX86State *env)
{
    return (env->hflags & HF_CPL_MASK) != 3;
}

/* Whether the load is a process's, or the kernel's from a process's address. */
static bool is_for_process(const RdmaRoLoad *load)
{
    return !is_in_kernel(cpu_env(load->cpu)) || (int64_t)load->addr >= 0;
}

/* Returns the word at @addr if it looks like a return address, or else 0. */
static vaddr return_address_at(CPUState *cpu, vaddr addr)
{
    uint64_t word = 0;

    read_virtual(cpu, addr, &word, sizeof(word));
    return follows_call(cpu, word) ? word : 0;
}

/* The caller of a function that keeps a frame pointer, or 0. */
static vaddr frame_caller(CPUState *cpu, vaddr sp, vaddr bp)
{
    return bp - sp < LARGEST_FRAME ? return_address_at(cpu, bp + 8) : 0;
}

static bool read_entry_frame(const RdmaRoLoad *load, LinuxEntryFrame *frame)
{
    CPUX86State *env = cpu_env(load->cpu);

    if (!is_in_kernel(env) || !is_for_process(load)) {
        return false;
    }
    for (vaddr size = KERNEL_STACK_SIZE; size <= 2 * KERNEL_STACK_SIZE;
         size *= 2) {
        /* A kernel that supports FRED leaves two words free. */
        for (vaddr gap = 0; gap <= 16; gap += 16) {
            vaddr end = ROUND_UP(env->regs[R_ESP], size) - gap;

            if (read_virtual(load->cpu, end - sizeof(*frame), frame,
                             sizeof(*frame)) == sizeof(*frame) &&
                frame->cs == LINUX_USER_CS && frame->ss == LINUX_USER_SS) {
                return true;
            }
        }
    }
    return false;
}

/*
 * A site identifies the code that does a load. In a leaf function such as
 * memcpy() the top of the stack is often the return address, and then the site
 * includes it, to tell the function's callers apart.
 */
RdmaRoSite rdma_ro_cpu_site(void *opaque)
{
    RdmaRoLoad *load = opaque;
    CPUState *cpu = load->cpu;
    CPUX86State *env = cpu_env(cpu);
    RdmaRoSite site = {
        .address_space =
            is_for_process(load) ? env->cr[3] & TARGET_PAGE_MASK : 0,
        .pc = load_pc(load),
        .caller = return_address_at(cpu, env->regs[R_ESP]),
    };
    LinuxEntryFrame frame;

    if (read_entry_frame(load, &frame)) {
        site.context = return_address_at(cpu, frame.sp) ?: frame.ip ^ frame.sp;
    } else if (!site.caller) {
        site.context = frame_caller(cpu, env->regs[R_ESP], env->regs[R_EBP]);
    }
    return site;
}

/* A thread's own storage is at the base of FS. */
uint64_t rdma_ro_cpu_thread(void *opaque)
{
    RdmaRoLoad *load = opaque;
    CPUX86State *env = cpu_env(load->cpu);

    return (env->cr[3] & TARGET_PAGE_MASK) << 16 ^ env->segs[R_FS].base;
}

/* MOVS loads, and then stores at RDI. If that faults, it loads again. */
bool rdma_ro_cpu_has_faulted(void *opaque)
{
    RdmaRoLoad *load = opaque;
    CPUX86State *env = cpu_env(load->cpu);

    return env->cr[2] - env->regs[R_EDI] < sizeof(uint64_t);
}

void rdma_ro_cpu_registers(void *opaque, RdmaRoRegisters *regs)
{
    static const uint8_t dwarf_order[] = { R_EAX, R_EDX, R_ECX, R_EBX,
                                           R_ESI, R_EDI, R_EBP, R_ESP };
    RdmaRoLoad *load = opaque;
    CPUX86State *env = cpu_env(load->cpu);

    regs->pc = load_pc(load);
    for (size_t i = 0; i < ARRAY_SIZE(regs->general); i++) {
        regs->general[i] =
            env->regs[i < ARRAY_SIZE(dwarf_order) ? dwarf_order[i] : i];
    }
}

bool rdma_ro_cpu_user_registers(void *load, RdmaRoRegisters *regs)
{
    LinuxEntryFrame f;

    if (!read_entry_frame(load, &f)) {
        return false;
    }
    *regs = (RdmaRoRegisters){ f.ip,
                               { f.ax, f.dx, f.cx, f.bx, f.si, f.di, f.bp, f.sp,
                                 f.r8, f.r9, f.r10, f.r11, f.r12, f.r13, f.r14,
                                 f.r15 } };
    return true;
}

size_t rdma_ro_cpu_read(void *opaque, uint64_t addr, void *buf, size_t len)
{
    RdmaRoLoad *load = opaque;

    return read_virtual(load->cpu, addr, buf, len);
}
