// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

namespace verbs {

class Socket {
public:
    Socket(int descriptor, const char* call);
    Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
    ~Socket();

    int get() const { return descriptor_; }

private:
    int descriptor_;
};

// The out-of-band connection to the other side of a program: a socket, not RDMA. Values are sent as
// raw bytes, so both sides must be the same program on the same kind of machine.
class Peer {
public:
    static Peer accept(uint16_t port);
    static Peer connect(const std::string& host, uint16_t port);
    static std::pair<Peer, Peer> pair();

    // Both sides call it, and each gets the other's value.
    template <typename Value>
        requires std::is_trivially_copyable_v<Value>
    Value exchange(Value value) {
        swap_bytes(&value, sizeof value);
        return value;
    }

    // Returns once the other side has called it too.
    void barrier() { exchange('.'); }

private:
    explicit Peer(Socket socket) : socket_(std::move(socket)) {}
    static Peer over_tcp(Socket socket);
    void swap_bytes(void* bytes, size_t size);

    Socket socket_;
};

} // namespace verbs
