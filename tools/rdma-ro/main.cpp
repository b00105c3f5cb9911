// SPDX-License-Identifier: GPL-2.0-or-later
#include "host.h"
#include "replay.h"
#include "report/text.h"
#include "session.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/un.h>

namespace rdma_ro {
namespace {

namespace fs = std::filesystem;

void print_message(std::string_view message) {
    std::fputs(fmt::format("rdma-ro: {}\n", message).c_str(), stderr);
}

// If descriptor 0, 1 or 2 were closed, the first socket that we open would get its number.
void open_standard_streams() {
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (fcntl(fd, F_GETFD) < 0) {
            checked(open("/dev/null", O_RDWR), "/dev/null");
        }
    }
}

// Fills in what depends on this host: the runtime, cached images, the accelerator and the folder.
void resolve_for_host(Request& request) {
    Machine& machine = request.machine;
    machine.runtime = runtime_beside("/proc/self/exe");
    if (!machine.kernel_tree.empty()) {
        machine.kernel_files = kernel_files(machine);
    }
    if (!machine.packages.empty()) {
        machine.package_image = package_image(machine.runtime, machine.packages);
    }
    // Our own programs read stale data on purpose, and report it themselves.
    machine.detect &= !request.runs_our_program() && machine.rxe != "all";
    if (machine.detect && machine.accelerator == "kvm") {
        print_message(
            "under KVM the guest's loads cannot be seen, so stale reads are not detected");
        machine.detect = false;
    }
    machine.accelerator = machine.detect ? "tcg" : choose_accelerator(machine.accelerator);
    if (request.runs_our_program()) {
        machine.folder.reset();
        return;
    }
    // A replay runs where its original did, if that folder is still there.
    const fs::path folder = machine.folder && fs::is_directory(*machine.folder)
                                ? fs::canonical(*machine.folder)
                                : fs::current_path();
    machine.folder.reset();
    if (request.replayed) {
        print_message(printable(
            fmt::format("in {}: rdma-ro {}", folder.native(), shell_line(run_arguments(request)))));
    }
    if (hides_guest_system(folder)) {
        print_message(
            fmt::format("{} is not shared, as it would hide the guest's own; using its /root",
                        folder.native()));
    } else {
        machine.folder = folder;
    }
}

// One Unix socket for each link. The first guest on it listens and the other keeps trying, so
// either may start first.
std::map<std::string, std::string> links_by_socket(const Request& request) {
    const auto networks = request.topology.linked_networks();
    std::map<std::string, std::string> links;
    for (const NodeAdapter& adapter : request.topology.node(request.side).adapters) {
        const auto members = networks.find(adapter.network);
        if (members == networks.end()) {
            continue;
        }
        const std::string path = fs::canonical(request.sockets) / (adapter.network + ".sock");
        if (path.size() >= sizeof sockaddr_un::sun_path) {
            throw UsageError(fmt::format("--sockets: {} is too long for a Unix socket", path));
        }
        const bool listens = request.topology.nodes[members->second.front()].name == request.side;
        links[adapter.network] =
            fmt::format("stream,{},addr.type=unix,addr.path={}",
                        listens ? "server=on" : "server=off,reconnect-ms=200", qemu_escaped(path));
    }
    return links;
}

Status print_qemu_arguments(const Request& request) {
    const Words words =
        qemu_arguments(request.machine, request.topology, request.topology.node(request.side),
                       {.links = links_by_socket(request), .console = "stdio"});
    fmt::print("{}\n", shell_line(words));
    checked(std::fflush(stdout), "cannot write the output");
    return Status::success;
}

Status execute(int argc, char** argv) {
    try {
        open_standard_streams();
        auto parsed = parse_request(argc, argv);
        if (const auto* status = std::get_if<Status>(&parsed)) {
            return *status;
        }
        auto& request = std::get<Request>(parsed);
        resolve_for_host(request);
        return request.action == Action::qemu_args ? print_qemu_arguments(request)
                                                   : run_session(request);
    } catch (const UsageError& error) {
        print_message(error.what());
        return Status::wrong_usage;
    } catch (const std::exception& error) {
        print_message(error.what());
        return Status::own_failure;
    }
}

} // namespace
} // namespace rdma_ro

int main(int argc, char** argv) {
    return static_cast<int>(rdma_ro::execute(argc, argv));
}
