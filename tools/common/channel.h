// SPDX-License-Identifier: GPL-2.0-or-later
// The messages between the rdma-ro command and its agent in a guest, on one virtio-serial port.
#pragma once

#include "fd_io.h"

#include <sys/ioctl.h>

#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace rdma_ro {

enum class AgentMessage : uint32_t {
    // To the agent.
    argument, // one word of the next command
    start,    // a StartRequest
    input,    // bytes for standard input, or empty to close it; one at a time
    resize,   // a winsize
    stop,     // end the command
    list_mappings,
    list_kernel_log, // the new messages of warning level and above
    // From the agent.
    ready,       // the guest is set up
    serving,     // a bool: true once a server listens, false if it did not in time
    input_taken, // the next `input` may be sent
    input_read,  // sent before `exited`, if the command read any of its input
    standard_output,
    standard_error,
    exited, // an int, as shell_status gives it
    answer, // a piece of a list or of a query's output; an empty one ends it
};

// Code that a process has mapped.
struct MappingRecord {
    uint64_t pid, address, length, file_offset;
};

struct StartRequest {
    bool is_server;        // the agent is to send `serving`
    Duration listen_grace; // at the latest after so long
    bool on_terminal;
    bool is_query; // run for rdma-ro itself, so its output comes back as `answer`
    winsize window;
};

// Both ends are x86-64 Linux, so a plain value travels as its bytes.
template <typename T>
std::string_view encode(const T& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename T>
T decode(std::string_view bytes) {
    if (bytes.size() != sizeof(T)) {
        throw std::runtime_error("a message on the agent's channel has the wrong size");
    }
    T value;
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
}

class AgentChannel {
public:
    using Callback = std::function<void(AgentMessage, std::string_view payload)>;

    AgentChannel(Fd fd, Callback callback);

    void send(AgentMessage message, std::string_view payload = {});
    bool has_backlog() const { return !writer_.idle(); }
    void set_paused(bool paused) { reader_.set_paused(paused); }
    void drain() { reader_.drain(); }

    // The bytes that send() writes.
    static std::string frame(AgentMessage message, std::string_view payload = {});

private:
    void receive(std::string_view bytes);

    Callback callback_;
    std::string received_;
    FdWriter writer_;
    FdReader reader_;
};

} // namespace rdma_ro
