// SPDX-License-Identifier: GPL-2.0-or-later
// The guest's first program: it sets the guest up, and then runs what the host asks for.
#include "common/boot_settings.h"
#include "kernel_log.h"
#include "mappings.h"
#include "network.h"
#include "process.h"
#include "root.h"
#include "setup.h"

#include <fcntl.h>
#include <sys/reboot.h>

#include <csignal>
#include <cstdio>

namespace rdma_ro {
namespace {

// The only virtio-serial port. Its name holds the virtio device's number, which varies.
Fd open_port() {
    std::filesystem::path node;
    await_kernel("the host's port", [&] {
        for (const auto& port : std::filesystem::directory_iterator("/sys/class/virtio-ports")) {
            node = "/dev" / port.path().filename();
        }
        return std::filesystem::exists(node);
    });
    return Fd(checked(open(node.c_str(), O_RDWR | O_CLOEXEC), node));
}

// Until the guest has learned that the host is connected, reading the port returns end of file. A
// blocking write waits for the connection, so the first message is written that way.
Fd announce_ready() {
    Fd port = open_port();
    const std::string ready = AgentChannel::frame(AgentMessage::ready);
    checked(static_cast<int>(write(port.get(), ready.data(), ready.size())), "greeting the host");
    return port;
}

class Agent {
public:
    Agent() : channel_(announce_ready(), std::bind_front(&Agent::handle, this)) {}

    void serve() {
        wait_until([this] {
            for (Process& process : processes_) {
                process.apply_flow_control();
            }
            return false;
        });
    }

private:
    void handle(AgentMessage message, std::string_view payload) {
        if (message == AgentMessage::argument) {
            argv_.emplace_back(payload);
        } else if (message == AgentMessage::start) {
            processes_.remove_if(std::mem_fn(&Process::finished));
            processes_.emplace_back(channel_, std::exchange(argv_, {}),
                                    decode<StartRequest>(payload));
        } else if (message == AgentMessage::input) {
            processes_.back().write_input(payload);
        } else if (message == AgentMessage::resize) {
            processes_.back().resize(decode<winsize>(payload));
        } else if (message == AgentMessage::stop) {
            processes_.back().stop();
        } else if (message == AgentMessage::list_mappings) {
            send_answer(mappings_.encoded());
        } else if (message == AgentMessage::list_kernel_log) {
            send_answer(kernel_log_.take_warnings());
        }
    }

    void send_answer(std::string_view list) {
        constexpr size_t piece = 64 << 10;
        for (size_t sent = 0; sent < list.size(); sent += piece) {
            channel_.send(AgentMessage::answer, list.substr(sent, piece));
        }
        channel_.send(AgentMessage::answer);
    }

    Mappings mappings_;
    KernelLog kernel_log_;
    AgentChannel channel_;
    Words argv_;
    std::list<Process> processes_; // the last is the current one
};

// For a guest from "rdma-ro qemu-args": gives a shell on the serial console, and then powers off.
void serve_console() {
    // QEMU migrates a guest only once the shared folder is unmounted, so the agent must not keep it
    // busy. Only the shell starts there.
    const std::string folder = std::filesystem::current_path();
    std::filesystem::current_path("/");
    run_program({"sh", "-c",
                 R"(setsid --ctty --wait env -C "$0" bash <>/dev/ttyS0 >&0 2>&0 || true)", folder});
    sync();
    reboot(RB_POWER_OFF);
}

} // namespace
} // namespace rdma_ro

int main() {
    using namespace rdma_ro;
    try {
        enter_root();
        fork_from_init();
        mount_file_systems();
        prepare_for_commands();
        set_up_network();
        if (setting(agent_setting)) {
            std::signal(SIGPIPE, SIG_IGN);
            Agent().serve();
        } else {
            serve_console();
        }
    } catch (const std::exception& error) {
        std::fprintf(stderr, "rdma-ro-agent: %s\n", error.what());
    }
    return 1;
}
