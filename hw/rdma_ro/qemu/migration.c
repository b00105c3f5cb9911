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

static int check_refusal(const char *action, const char *reason)
{
    if (reason) {
        error_report(TYPE_RDMA_RO ": cannot %s the state: %s", action, reason);
        return -EINVAL;
    }
    return 0;
}

/* Held writes landed when the VM stopped, so they travel with the RAM. */
static int put_core(QEMUFile *f, void *pv, size_t size,
                    const VMStateField *field, JSONWriter *vmdesc)
{
    RdmaRoState *s = pv;

    return check_refusal("save", rdma_ro_core_save(s->core, put_bytes, f));
}

/* The fields before this one have been loaded. */
static int get_core(QEMUFile *f, void *pv, size_t size,
                    const VMStateField *field)
{
    RdmaRoState *s = pv;

    if (s->raised_vectors >= BIT(RDMA_RO_VECTORS)) {
        s->raised_vectors = 0;
        return check_refusal("load", "there is no such interrupt");
    }

    /* After a reset a change of the link raises no event. */
    rdma_ro_core_reset(s->core);
    qemu_get_queue(s->nic)->link_down = s->link_down;
    rdma_ro_core_set_link_up(s->core, !s->link_down, rdma_ro_now());
    (s->dead ? rdma_ro_core_die : rdma_ro_core_revive)(s->core);
    rdma_ro_follow_config(s);
    return check_refusal("load", rdma_ro_core_load(s->core, get_bytes, f));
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

/* The core's part has a version of its own. */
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
