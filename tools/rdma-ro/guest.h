// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/channel.h"
#include "job.h"
#include "log.h"
#include "qemu.h"
#include "report/symbolizer.h"

namespace rdma_ro {

// One booting or booted guest, which runs one command at a time.
class Guest : GuestQueries {
public:
    // The caller fills in the sockets of the links. The other sockets are created here.
    Guest(const Machine& machine, const Topology& topology, const Node& node, Qemu::Sockets sockets,
          Output& output);

    const Node& node() const { return node_; }
    Monitor& monitor() { return monitor_; }

    bool ready() const { return ready_; }
    bool down() const { return monitor_.guest_down() || qemu_.exit_status(); }
    [[noreturn]] void throw_boot_failure();

    // A hard reset of the machine.
    void reset();

    struct StartOptions {
        bool is_server = false; // the agent then reports when the command listens
        Duration listen_grace{};
        Input input = Input::none;
        bool repeats_input = false;
    };
    void start(const Words& argv, const StartOptions& options);
    void stop();
    bool running() const { return ending_ != Ending::not_started && !exit_status_ && !down(); }
    bool serving() const { return listens_.has_value(); }
    bool failed() const { return down() || exit_status_.value_or(0) != 0; }

    // While paused, the command's output waits in the guest, and so does its exit status.
    void set_paused(bool paused) { agent_.set_paused(paused); }

    // What has happened since the last call.
    GuestOutcome take_outcome(const Job& job);

private:
    FdReader::Callback copy_to_output(OutputStream stream);
    void send_command(const Words& argv, const StartRequest& request);
    void handle(AgentMessage message, std::string_view payload);
    void take_input(std::string_view bytes);
    void send_more_input();
    std::optional<DeviceState> take_device_state();
    std::string log_tail();
    void note_missing_library(std::string_view error_output);
    std::vector<KernelReport> take_kernel_reports(const Job& job);
    void symbolize(GuestOutcome& outcome, const Job& job);
    std::string mappings() override;
    std::string output_of(const Words& argv) override;
    std::string await_answer();

    Node node_;
    Output& output_;
    KernelReports kernel_reports_;
    Log console_, qemu_log_;
    std::optional<FdReader> capture_;
    AgentChannel agent_;
    Monitor monitor_;
    Qemu qemu_;
    bool ready_ = false;
    CounterValues reported_counters_;
    std::string kept_input_; // standard input so far, for Job::repeats_input

    // The current command.
    Ending ending_ = Ending::not_started; // unless the guest hangs or goes down
    std::optional<int> exit_status_;
    std::optional<bool> listens_; // empty while the agent still waits for a listener
    std::optional<FdReader> input_;
    Watch resize_watch_;
    bool keeps_input_ = false;
    size_t input_sent_ = 0; // bytes of kept_input_
    bool read_input_ = false;
    std::string missing_library_;

    // For rdma-ro's own queries to the agent, such as for a file or the kernel's log.
    std::string answer_;
    bool answered_ = false;
    bool agent_responds_ = true; // false after a query has timed out
};

} // namespace rdma_ro
