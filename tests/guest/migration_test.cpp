// SPDX-License-Identifier: GPL-2.0-or-later
// Live migration and snapshots, of guests that were started from "rdma-ro qemu-args".
#include "harness/command.h"
#include "kernel_reports.h"
#include "monitor.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/un.h>

namespace rdma_ro::test {
namespace {

namespace fs = std::filesystem;

// The folder is named through /proc/self/fd, since its own path may be too long for a socket.
Fd connect_when_there(const fs::path& folder, const std::string& name) {
    const Fd place(checked(open(folder.c_str(), O_PATH | O_CLOEXEC), folder));
    sockaddr_un address{AF_UNIX};
    fmt::format_to(address.sun_path, "/proc/self/fd/{}/{}", place.get(), name);
    Fd fd(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
    for (int tries = 6000;
         connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0;
         g_usleep(10'000)) {
        checked(--tries > 0 ? 0 : -1, "connecting to " + name);
    }
    return fd;
}

// A QEMU with a shell on its console.
class Vm {
public:
    Vm(const fs::path& folder, const std::string& side, const std::string& name,
       const std::string& more = "")
        : qemu_(qemu_from_arguments(
                    {"--memory=512", "--set=hold-us=20000", "--side", side, "--sockets=."},
                    fmt::format("-qmp unix:{}.qmp,server=on {}", name, more)),
                folder),
          monitor(connect_when_there(folder, name + ".qmp")) {}

    void require(const std::string& line) {
        const int number = ++lines_;
        qemu_.type(fmt::format("{}; echo status $? of line $(({}))\n", line, number));
        qemu_.await_output(fmt::format(" of line {}\r", number));
        if (qemu_.output().find(fmt::format("status 0 of line {}\r", number)) ==
                std::string::npos ||
            has_kernel_report(qemu_.output())) {
            throw std::runtime_error(line + "\n" + qemu_.output() + qemu_.error());
        }
    }

    // QEMU does not migrate a guest that has the shared folder mounted.
    void leave_the_shared_folder() {
        qemu_.await_output("root@");
        require("cp traffic flow /root && cd /root && umount \"$OLDPWD\"");
    }

    void quit() {
        kill(qemu_.pid(), SIGTERM);
        qemu_.wait();
        EXPECT_FALSE(has_kernel_report(qemu_.output())) << qemu_.output();
    }

    uint64_t counter(const char* name) { return monitor.read_device().value().counters.at(name); }

private:
    Program qemu_;
    int lines_ = 0;

public:
    Monitor monitor;
};

fs::path folder_with_programs() {
    const fs::path folder = new_folder();
    fs::copy(guest_program("traffic"), folder);
    fs::copy(source_path("tests/guest/scripts/flow"), folder);
    return folder;
}

// The guest that migrates is the target of the WRITEs, and its adapter holds one for most of the
// time. It migrates again and again, until the stop has come while a WRITE was held.
TEST(Migration, LosesNothingOfTrafficWithWritesHeld) {
    const fs::path folder = folder_with_programs();
    Vm peer(folder, "server", "peer");
    auto mover = std::make_unique<Vm>(folder, "client", "first");
    peer.leave_the_shared_folder();
    mover->leave_the_shared_folder();
    mover->require("./flow listen");
    peer.require("./flow start --pause-ms 15 client-oob && ./flow advance");

    for (int moves = 1; mover->counter("flushes_by_stop") == 0; ++moves) {
        ASSERT_LT(moves, 100) << "no write was ever held at the stop";
        const std::string name = fmt::format("move{}", moves);
        auto next = std::make_unique<Vm>(folder, "client", name, "-incoming defer");
        next->monitor.execute("migrate-incoming", {{"uri", "unix:" + name}});
        mover->monitor.execute("migrate-set-parameters", {{"max-bandwidth", 1ULL << 34}});
        mover->monitor.execute("migrate", {{"uri", "unix:" + name}});
        next->monitor.await_event("RESUME");
        mover->quit(); // so that the link is free
        mover = std::move(next);
        mover->require("./flow advance");
    }
    peer.require("./flow finish");
    mover->require("./flow finish");
}

TEST(Snapshot, GoesOnFromTheMiddleOfTraffic) {
    const fs::path folder = folder_with_programs();
    Vm guest(folder, "client", "guest");
    const nlohmann::json file{{"driver", "file"}, {"filename", "state.qcow2"}};
    write_file(folder / "state.qcow2", "");
    const auto job = [&](const char* command, nlohmann::json arguments) {
        arguments["job-id"] = "job";
        guest.monitor.execute(command, arguments);
        nlohmann::json state;
        do {
            state = guest.monitor.execute("query-jobs", nlohmann::json::object()).at(0);
        } while (state.at("status") != "concluded");
        EXPECT_FALSE(state.contains("error")) << state;
        guest.monitor.execute("job-dismiss", {{"id", "job"}});
    };
    job("blockdev-create", {{"options", {{"driver", "qcow2"}, {"file", file}, {"size", 0}}}});
    guest.monitor.execute("blockdev-add",
                          {{"driver", "qcow2"}, {"node-name", "state"}, {"file", file}});
    const nlohmann::json snapshot{{"tag", "middle"}, {"vmstate", "state"}, {"devices", {"state"}}};

    guest.leave_the_shared_folder();
    guest.require("./flow start --loopback --pause-ms 15 && ./flow advance");
    job("snapshot-save", snapshot);
    guest.require("./flow advance && ./flow finish && ./flow start --loopback && ./flow advance");
    const uint64_t later = guest.counter("rx_write_requests");
    guest.monitor.execute("stop", nlohmann::json::object());
    job("snapshot-load", snapshot);
    EXPECT_LT(guest.counter("rx_write_requests"), later);
    guest.monitor.execute("cont", nlohmann::json::object());
    guest.require("./flow advance && ./flow finish");
}

} // namespace
} // namespace rdma_ro::test
