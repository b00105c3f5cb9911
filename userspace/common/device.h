// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "handle.h"

#include <infiniband/verbs.h>
#include <string>

namespace verbs {

enum class Ip { v4, v6 };

// An open adapter. Only its first port is used.
class Device {
public:
    static constexpr uint8_t port_number = 1;

    // With no name, the first adapter.
    explicit Device(const std::string& name = {});

    ibv_context* get() const { return context_.get(); }
    std::string name() const { return ibv_get_device_name(context_->device); }
    ibv_device_attr attributes() const;
    ibv_port_attr port() const;

    // A RoCEv2 address of this version, routable if there is one. On an InfiniBand port the
    // version is ignored.
    ibv_gid_entry gid(Ip version) const;

private:
    Handle<ibv_context, ibv_close_device> context_;
};

// A protection domain.
class Domain {
public:
    explicit Domain(const Device& device)
        : device_(device), pd_(ibv_alloc_pd(device.get()), "ibv_alloc_pd") {}

    ibv_pd* get() const { return pd_.get(); }
    const Device& device() const { return device_; }

private:
    const Device& device_;
    Handle<ibv_pd, ibv_dealloc_pd> pd_;
};

} // namespace verbs
