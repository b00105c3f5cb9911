// SPDX-License-Identifier: GPL-2.0-or-later
// However rdma-ro ends, no QEMU is left.
#include "harness/command.h"
#include "harness/text.h"

#include <sys/syscall.h>

#include <csignal>
#include <fstream>

namespace rdma_ro::test {
namespace {

using namespace std::chrono_literals;

std::vector<pid_t> qemus_under(pid_t parent) {
    std::vector<pid_t> qemus;
    for (const auto& process : std::filesystem::directory_iterator("/proc")) {
        std::ifstream status(process.path() / "stat");
        pid_t pid = 0, its_parent = 0;
        std::string name, state;
        if (status >> pid >> name >> state >> its_parent && its_parent == parent) {
            std::ranges::copy(name.starts_with("(qemu") ? std::vector{pid} : qemus_under(pid),
                              std::back_inserter(qemus));
        }
    }
    return qemus;
}

// The QEMU processes of a command, held by descriptors so that their ids cannot be reused.
class Qemus {
public:
    Qemus(const Program& command, size_t count) {
        const Watch poll = Watch::every(20ms, [] {});
        std::vector<pid_t> pids;
        const auto all_started = [&] {
            pids = pids.size() == count ? pids : qemus_under(command.pid());
            return pids.size() == count;
        };
        if (!wait_until(all_started, 2min)) {
            throw std::runtime_error("QEMU did not start\n" + command.error());
        }
        for (const pid_t pid : pids) {
            handles_.emplace_back(
                checked(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)), "pidfd"));
        }
    }

    void signal_first(int signal) const {
        syscall(SYS_pidfd_send_signal, handles_.front().get(), signal, nullptr, 0);
    }

    bool all_end() const {
        return std::ranges::all_of(handles_, [](const Fd& handle) {
            bool ended = false;
            const Watch watch = Watch::fd(handle.get(), G_IO_IN, [&] { ended = true; });
            return wait_until([&] { return ended; }, 1min);
        });
    }

private:
    std::vector<Fd> handles_;
};

const Words endless_pair{"run", "--rxe", "all", "--server", "sleep inf", "--client", "sleep inf"};

TEST(Cleanup, AfterATimeout) {
    Command command({"run", "--rxe", "all", "--timeout", "1", "--", "sleep", "inf"});
    const Qemus qemus(command, 1);
    const auto run = command.finish();
    EXPECT_EQ(run.status, 1);
    EXPECT_TRUE(contains(run.error, "timed out after 1 s"));
    EXPECT_EQ(run.record.at("timed_out"), true);
    EXPECT_TRUE(qemus.all_end());
}

TEST(Cleanup, AfterCtrlC) {
    Command command({"run", "--rxe", "all", "--", "sh", "-c", "echo running; sleep inf"},
                    {.on_terminal = true});
    const Qemus qemus(command, 1);
    command.await_output("running");
    command.type("\x03");
    const auto run = command.finish();
    EXPECT_EQ(run.status, 128 + SIGINT);
    EXPECT_EQ(run.record.at("interrupted"), true);
    EXPECT_EQ(run.record.at("guests").at("guest").at("ending"), "stopped");
    EXPECT_TRUE(qemus.all_end());
}

TEST(Cleanup, AfterTheReaderOfTheOutputHasGone) {
    Command command({"run", "--rxe", "all", "--", "yes"});
    const Qemus qemus(command, 1);
    command.await_output("y\n");
    command.close_output();
    EXPECT_EQ(command.finish().status, 128 + SIGPIPE);
    EXPECT_TRUE(qemus.all_end());
}

TEST(Cleanup, AfterASignalDuringTheBoot) {
    for (const int signal : {SIGHUP, SIGTERM, SIGKILL}) {
        Command command(endless_pair);
        const Qemus qemus(command, 2);
        kill(command.pid(), signal);
        EXPECT_EQ(command.wait(), 128 + signal);
        EXPECT_TRUE(qemus.all_end());
    }
}

// The QEMU that installs the packages gets SIGSTOP, so that it cannot just finish and exit.
TEST(Cleanup, AfterAKillWhilePackagesAreAdded) {
    Program command({"env", "RDMA_RO_CACHE=" + new_folder().native(), command_path(), "run",
                     "--install", "hello", "--", "true"},
                    new_folder());
    const Qemus qemus(command, 1);
    qemus.signal_first(SIGSTOP);
    kill(command.pid(), SIGKILL);
    EXPECT_TRUE(qemus.all_end());
}

TEST(Cleanup, AfterOneQemuOfTwoHasDied) {
    Command command(endless_pair);
    const Qemus qemus(command, 2);
    qemus.signal_first(SIGKILL);
    const auto run = command.finish();
    EXPECT_EQ(run.status, 125);
    EXPECT_TRUE(contains(run.error, "QEMU ended with status 137"));
    EXPECT_TRUE(qemus.all_end());
}

} // namespace
} // namespace rdma_ro::test
