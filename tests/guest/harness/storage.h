// SPDX-License-Identifier: GPL-2.0-or-later
// The kernel's own users of RDMA, NVMe over Fabrics and NFS, between two guests.
#pragma once

#include "guests.h"

namespace rdma_ro::test {

// What scripts/count-events printed.
uint64_t events(const StepSide& side, const std::string& name);

// Soft-RoCE has no counters, and reorders nothing.
void expect_counted(const StepSide& side, std::initializer_list<const char*> counters);

// Two guests, of which either may be the one that serves.
class Pair {
public:
    explicit Pair(const Machine& machine = {}, std::string_view target = server_node);

    Guests& guests() { return guests_; }
    std::string address() const {
        return Topology::server_and_client().node(target_).adapter_on(roce_network)->ipv4;
    }
    const StepSide& host(const Step& step) const {
        return target_ == server_node ? step.client : step.server;
    }
    const StepSide& target(const Step& step) const {
        return target_ == server_node ? step.server : step.client;
    }

    Step try_on_host(const std::string& line) { return run("true", line); }

    // These throw if the line fails.
    Step on_host(const std::string& line);
    Step on_target(const std::string& line);

    // Moves data on an open connection, and counts these events on the host.
    Step transfer(const std::string& event_names, const std::string& command);

    void disconnect(const std::string& script);

private:
    Step run(const std::string& target_line, const std::string& host_line);

    Guests& guests_;
    std::string target_;
    bool bounces_;
};

// A section of scripts/verify.fio, on an open connection.
Step fio(Pair& pair, const std::string& section);

// Each connects, moves checked data in both directions, and disconnects.
void check_nvme(Pair pair);
void check_nfs(Pair pair);

} // namespace rdma_ro::test
