// SPDX-License-Identifier: GPL-2.0-or-later
#include "qemu.h"

#include <csignal>

namespace rdma_ro {
namespace {

// Runs in the child. In a process group of its own QEMU does not get the user's Ctrl-C, so its
// counters can still be read afterwards.
void tie_to_parent(gpointer parent) {
    setpgid(0, 0);
    die_with_parent(*static_cast<pid_t*>(parent), SIGKILL);
}

} // namespace

Qemu::Qemu(const Machine& machine, const Topology& topology, const Node& node,
           const Sockets& sockets) {
    std::vector<int> inherited;
    const auto backend = [&](const char* kind, const Fd& fd) -> std::string {
        return fd.get() < 0 ? "" : kind + std::to_string(inherited.emplace_back(fd.get()));
    };
    Backends backends;
    for (const auto& [network, socket] : sockets.links) {
        backends.links[network] = backend("stream,server=off,addr.type=fd,addr.str=", socket);
    }
    backends.console = backend("socket,fd=", sockets.console);
    backends.agent = backend("socket,fd=", sockets.agent);
    backends.monitor = backend("socket,fd=", sockets.monitor);
    backends.capture = backend("/dev/fd/", sockets.capture);
    const Words argv = qemu_arguments(machine, topology, node, backends);
    pid_t parent = getpid();
    GError* error = nullptr;
    g_spawn_async_with_pipes_and_fds(
        nullptr, c_array(argv).data(), nullptr, G_SPAWN_DO_NOT_REAP_CHILD, tie_to_parent, &parent,
        -1, sockets.messages.get(), sockets.messages.get(), inherited.data(), inherited.data(),
        inherited.size(), &pid_, nullptr, nullptr, nullptr, &error);
    throw_if(error);
    exit_watch_ = Watch::child(pid_, [this](int status) { exit_status_ = shell_status(status); });
}

// There is nothing to shut down: the disk is read-only and the shared folder is not cached.
Qemu::~Qemu() {
    exit_watch_ = {};
    if (!exit_status_) {
        kill_child(pid_);
    }
}

} // namespace rdma_ro
