// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/events.h"
#include "machine.h"

namespace rdma_ro {

// A QEMU process. It does not outlive this object, nor our own process, however that ends.
class Qemu {
public:
    // QEMU's ends of its connections. A guest that is alone has no links.
    struct Sockets {
        std::map<std::string, Fd> links; // by the name of the network
        Fd console, agent, monitor, messages, capture;
    };

    Qemu(const Machine& machine, const Topology& topology, const Node& node,
         const Sockets& sockets);
    Qemu(Qemu&&) = delete;
    ~Qemu();

    // As shell_status gives it, once QEMU has ended.
    std::optional<int> exit_status() const { return exit_status_; }

private:
    GPid pid_ = 0;
    Watch exit_watch_;
    std::optional<int> exit_status_;
};

} // namespace rdma_ro
