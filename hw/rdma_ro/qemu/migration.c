/*
 * rdma-ro: snapshots and migration
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/pci/msix.h"
#include "migration/qemu-file-types.h"
#include "migration/vmstate.h"
#include "qemu/error-report.h"
#include "rdma_ro.h"

static bool put_bytes(void *file, uint8_t *bytes, size_t size)
{
    qemu_put_buffer(file, bytes, size);
    return !qemu_file_get_error(file);
}

static bool get_bytes(void *file, uint8_t *bytes, size_t size)
{
    return qemu_get_buffer(file, bytes, size) == size;
}

static int report_failure(const char *action, const char *reason)
{
    if (reason) {
        error_report(TYPE_RDMA_RO ": cannot %s the state: %s", action, reason);
        return -EINVAL;
    }
    return 0;
}

/* No write is held here: all landed in guest RAM when the VM stopped. */
static int put_core(QEMUFile *f, void *pv, size_t size,
                    const VMStateField *field, JSONWriter *vmdesc)
{
    RdmaRoState *s = pv;

    return report_failure("save", rdma_ro_core_save(s->core, put_bytes, f));
}

/* This is the last field, so configuration space has been loaded already. */
static int get_core(QEMUFile *f, void *pv, size_t size,
                    const VMStateField *field)
{
    RdmaRoState *s = pv;

    if (s->raised_vectors >= BIT(RDMA_RO_VECTORS)) {
        s->raised_vectors = 0;
        return report_failure("load", "there is no such interrupt");
    }

    /* Reset first, or setting the link state could send the guest an event. */
    rdma_ro_core_reset(s->core);
    qemu_get_queue(s->nic)->link_down = s->link_down;
    rdma_ro_core_set_link_up(s->core, !s->link_down, rdma_ro_call_time(s));
    if (s->dead) {
        rdma_ro_core_die(s->core);
    } else {
        rdma_ro_core_revive(s->core);
    }
    rdma_ro_sync_config(s);
    return report_failure("load", rdma_ro_core_load(s->core, get_bytes, f));
}

static int rdma_ro_pre_save(void *opaque)
{
    RdmaRoState *s = opaque;

    s->link_down = qemu_get_queue(s->nic)->link_down;
    return 0;
}

static const VMStateInfo core_info = {
    .name = "rdma-ro-core",
    .get = get_core,
    .put = put_core,
};

/*
 * Every stream of version 1 must load in all later releases, so these fields
 * and the version do not change.
 *
 * To migrate more of RdmaRoState, add a VMStateDescription named
 * "rdma-ro/<topic>" to .subsections, with a .needed function that is true when
 * the state differs from its default. Older streams lack the subsection, so set
 * that default in a .pre_load here. Subsections load after get_core(), so pass
 * their state on to the core in a .post_load.
 *
 * The core's own state is the "core" field. It has its own versions, and grows
 * without any change to this file.
 */
const VMStateDescription rdma_ro_vmstate = {
    .name = TYPE_RDMA_RO,
    .version_id = 1,
    .minimum_version_id = 1,
    .pre_save = rdma_ro_pre_save,
    .fields =
        (const VMStateField[]){
            VMSTATE_PCI_DEVICE(parent_obj, RdmaRoState),
            VMSTATE_MSIX(parent_obj, RdmaRoState),
            VMSTATE_BOOL(dead, RdmaRoState),
            VMSTATE_BOOL(link_down, RdmaRoState),
            VMSTATE_UINT32(raised_vectors, RdmaRoState),
            { .name = "core", .info = &core_info, .flags = VMS_SINGLE },
            VMSTATE_END_OF_LIST(),
        },
};
