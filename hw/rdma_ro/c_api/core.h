/* SPDX-License-Identifier: GPL-2.0-or-later */
/* device/device.h and base/host.h for C, since QEMU builds no C++. Their comments apply. */
#ifndef RDMA_RO_C_API_CORE_H
#define RDMA_RO_C_API_CORE_H

#include <stddef.h>

#include "../base/settings.h"
#include "detector.h"

#ifdef __cplusplus
extern "C" {
#endif

#define RDMA_RO_NEVER UINT64_MAX

typedef struct RdmaRoCore RdmaRoCore;

typedef struct RdmaRoHostOps {
    bool (*read)(void* opaque, uint64_t address, uint8_t* into, size_t size);
    bool (*write)(void* opaque, uint64_t address, const uint8_t* bytes, size_t size);
    void (*interrupt)(void* opaque, unsigned vector);
    bool (*send)(void* opaque, const uint8_t* frame, size_t size);
} RdmaRoHostOps;

typedef struct RdmaRoObserverOps {
    void (*issued)(void* opaque, uint64_t serial, uint64_t address, uint32_t length, bool relaxed);
    void (*landed)(void* opaque, uint64_t serial, bool overtook);
    void (*flushing)(void* opaque, const char* cause, size_t writes);
    void (*packet)(void* opaque, bool sent, uint8_t opcode, uint32_t qpn, uint32_t psn,
                   uint32_t length);
    void (*completed)(void* opaque, uint32_t cq, uint32_t qpn, uint8_t opcode, uint8_t status);
    void (*executed)(void* opaque, uint32_t opcode, uint32_t object, uint32_t result);
    void (*guest_error)(void* opaque, const char* what, uint64_t value);
} RdmaRoObserverOps;

typedef enum RdmaRoFlushCause {
    RDMA_RO_FLUSH_REGISTER_READ,
    RDMA_RO_FLUSH_CONFIG_ACCESS,
    RDMA_RO_FLUSH_STOP,
} RdmaRoFlushCause;

RdmaRoCore* rdma_ro_core_new(const RdmaRoHostOps* host, const RdmaRoObserverOps* observer,
                             void* opaque, const RdmaRoSettings* settings, const uint8_t mac[6]);
void rdma_ro_core_free(RdmaRoCore* core);

uint32_t rdma_ro_core_read_register(RdmaRoCore* core, uint64_t offset, uint64_t now);
void rdma_ro_core_write_register(RdmaRoCore* core, uint64_t offset, uint32_t value, uint64_t now);
void rdma_ro_core_ring_doorbell(RdmaRoCore* core, uint64_t offset, uint64_t value, uint64_t now);
void rdma_ro_core_receive_frame(RdmaRoCore* core, const uint8_t* frame, size_t size, uint64_t now);
void rdma_ro_core_set_link_up(RdmaRoCore* core, bool up, uint64_t now);
void rdma_ro_core_link_drained(RdmaRoCore* core);
void rdma_ro_core_run(RdmaRoCore* core, uint64_t now);
uint64_t rdma_ro_core_next_deadline(const RdmaRoCore* core);
void rdma_ro_core_set_bus_control(RdmaRoCore* core, bool bus_master, bool relaxed_ordering,
                                  uint32_t max_payload);
void rdma_ro_core_flush(RdmaRoCore* core, RdmaRoFlushCause cause);
void rdma_ro_core_guest_error(RdmaRoCore* core, const char* what, uint64_t value);
void rdma_ro_core_reset(RdmaRoCore* core);
void rdma_ro_core_change_settings(RdmaRoCore* core, const RdmaRoSettings* settings);
void rdma_ro_core_renumber_flows(RdmaRoCore* core);
void rdma_ro_core_die(RdmaRoCore* core);
void rdma_ro_core_revive(RdmaRoCore* core);

/* Takes or fills the bytes. The two calls return NULL, or why they failed. */
typedef bool RdmaRoChannel(void* opaque, uint8_t* bytes, size_t size);
const char* rdma_ro_core_save(RdmaRoCore* core, RdmaRoChannel* put, void* opaque);
const char* rdma_ro_core_load(RdmaRoCore* core, RdmaRoChannel* get, void* opaque);

/* The list ends in NULL. A counter is asked for by its place in it. */
extern const char* const rdma_ro_counter_names[];
uint64_t rdma_ro_core_counter(const RdmaRoCore* core, size_t index);

typedef void RdmaRoRateVisitor(void* opaque, uint32_t qpn, uint64_t time, uint32_t mbps);
void rdma_ro_core_visit_rates(RdmaRoCore* core, RdmaRoRateVisitor* visit, void* opaque);
void rdma_ro_core_forget_rates(RdmaRoCore* core);

/* The calls below need this one first. The adapter leaves the detector when it is freed. */
void rdma_ro_core_attach(RdmaRoCore* core, RdmaRoDetector* detector, void* opaque);
bool rdma_ro_core_serve(RdmaRoCore* core, const RdmaRoDemand* demand, uint64_t now);
void rdma_ro_core_set_steal_time(RdmaRoCore* core, uint64_t total);
void rdma_ro_core_note_word(RdmaRoCore* core);
/* Lines of JSON, as detect/report.h describes them, to be freed with free(). */
char* rdma_ro_core_findings(RdmaRoCore* core);
void rdma_ro_core_forget_findings(RdmaRoCore* core);

#ifdef __cplusplus
}
#endif

#endif
