// SPDX-License-Identifier: GPL-2.0-or-later
#include "peer.h"

#include "handle.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

namespace verbs {
namespace {

void set_option(const Socket& socket, int level, int option, int value) {
    check_errno(setsockopt(socket.get(), level, option, &value, sizeof value) == 0, "setsockopt");
}

Socket tcp_socket(int family) {
    return {socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"};
}

Handle<addrinfo, freeaddrinfo> resolve(const std::string& host, uint16_t port) {
    const addrinfo hints{.ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
        fail("cannot find {}: {}", host, gai_strerror(error));
    }
    return {found, "getaddrinfo"};
}

} // namespace

Socket::Socket(int descriptor, const char* call) : descriptor_(descriptor) {
    if (descriptor < 0) {
        fail_by_errno(call);
    }
}

Socket::~Socket() {
    if (descriptor_ >= 0) {
        close(descriptor_);
    }
}

Peer Peer::accept(uint16_t port) {
    const Socket listener = tcp_socket(AF_INET6);
    set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);

    const sockaddr_in6 any{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    const std::string failure = fmt::format("cannot listen on port {}", port);
    check_errno(bind(listener.get(), reinterpret_cast<const sockaddr*>(&any), sizeof any) == 0,
                failure.c_str());
    check_errno(listen(listener.get(), 1) == 0, "listen");
    return over_tcp({accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept"});
}

Peer Peer::connect(const std::string& host, uint16_t port) {
    const std::string failure = fmt::format("cannot connect to port {} of {}", port, host);
    const auto address = resolve(host, port);
    Socket socket = tcp_socket(address->ai_family);
    check_errno(::connect(socket.get(), address->ai_addr, address->ai_addrlen) == 0,
                failure.c_str());
    return over_tcp(std::move(socket));
}

std::pair<Peer, Peer> Peer::pair() {
    int ends[2] = {-1, -1};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
    return {Peer({ends[0], "socketpair"}), Peer({ends[1], "socketpair"})};
}

Peer Peer::over_tcp(Socket socket) {
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    return Peer(std::move(socket));
}

void Peer::swap_bytes(void* bytes, size_t size) {
    const auto all = static_cast<ssize_t>(size);
    if (send(socket_.get(), bytes, size, MSG_NOSIGNAL) != all ||
        recv(socket_.get(), bytes, size, MSG_WAITALL) != all) {
        fail("the other side has gone");
    }
}

} // namespace verbs
