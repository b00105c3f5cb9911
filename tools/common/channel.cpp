// SPDX-License-Identifier: GPL-2.0-or-later
#include "channel.h"

#include <glib-unix.h>

namespace rdma_ro {
namespace {

struct MessageHeader {
    AgentMessage message;
    uint32_t size;
};

// This is Linux's limit for one argument of a command. Input and output come in smaller pieces.
constexpr size_t largest_payload = 128 << 10;

Fd non_blocking(Fd fd) {
    g_unix_set_fd_nonblocking(fd.get(), TRUE, nullptr);
    return fd;
}

} // namespace

AgentChannel::AgentChannel(Fd fd, Callback callback)
    : callback_(std::move(callback)), writer_(non_blocking(fd.duplicate())),
      reader_(std::move(fd), [this](std::string_view bytes) { receive(bytes); }) {}

std::string AgentChannel::frame(AgentMessage message, std::string_view payload) {
    const MessageHeader header{message, static_cast<uint32_t>(payload.size())};
    return std::string(encode(header)).append(payload);
}

void AgentChannel::send(AgentMessage message, std::string_view payload) {
    writer_.write(frame(message, payload));
}

void AgentChannel::receive(std::string_view bytes) {
    received_ += bytes;
    while (received_.size() >= sizeof(MessageHeader)) {
        const auto header = decode<MessageHeader>({received_.data(), sizeof(MessageHeader)});
        if (header.size > largest_payload) {
            throw std::runtime_error("a message on the agent's channel is too long");
        }
        if (received_.size() < sizeof header + header.size) {
            return;
        }
        const std::string payload = received_.substr(sizeof header, header.size);
        received_.erase(0, sizeof header + header.size);
        callback_(header.message, payload);
    }
}

} // namespace rdma_ro
