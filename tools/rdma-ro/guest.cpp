// SPDX-License-Identifier: GPL-2.0-or-later
#include "guest.h"

#include "status.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <csignal>

namespace rdma_ro {
namespace {

constexpr size_t most_kept_input = 256 << 20;
constexpr size_t input_piece = 64 << 10;

// Gives QEMU one end of a new connection, and returns the other.
Fd connect(Fd& qemu_end) {
    auto [ours, theirs] = socket_pair();
    qemu_end = std::move(theirs);
    return std::move(ours);
}

// The same with a pipe, for what QEMU opens as /dev/fd/N. A socket cannot be opened that way.
Fd pipe_from(Fd& qemu_end) {
    Fd ours;
    std::tie(ours, qemu_end) = pipe_ends();
    return ours;
}

winsize window_size() {
    winsize window{};
    ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
    return window;
}

} // namespace

Guest::Guest(const Machine& machine, const Topology& topology, const Node& node,
             Qemu::Sockets sockets, Output& output)
    : node_(node), output_(output),
      console_(connect(sockets.console), copy_to_output(OutputStream::console),
               std::bind_front(&KernelReports::add_line, &kernel_reports_)),
      qemu_log_(connect(sockets.messages), copy_to_output(OutputStream::qemu)),
      capture_(machine.captures ? std::optional<FdReader>(std::in_place, pipe_from(sockets.capture),
                                                          copy_to_output(OutputStream::capture))
                                : std::nullopt),
      agent_(connect(sockets.agent), std::bind_front(&Guest::handle, this)),
      monitor_(connect(sockets.monitor)), qemu_(machine, topology, node, sockets) {}

FdReader::Callback Guest::copy_to_output(OutputStream stream) {
    return [this, stream](std::string_view bytes) { output_.write(node_.name, stream, bytes); };
}

void Guest::throw_boot_failure() {
    const std::string words = log_tail();
    // QEMU quotes the option that it refuses, and only the user's properties can be at fault.
    const std::string messages = qemu_log_.last_lines();
    if (qemu_.exit_status() == 1 && messages.find("-device rdma-ro,") != std::string::npos) {
        throw UsageError("QEMU refuses the device's properties:\n" + messages);
    }
    throw std::runtime_error(
        fmt::format("the {} did not boot{}\n{}", node_.name, down() ? "" : " in time", words));
}

void Guest::reset() {
    ready_ = false;
    monitor_.execute("system_reset", nlohmann::json::object());
}

void Guest::send_command(const Words& argv, const StartRequest& request) {
    for (const std::string& word : argv) {
        agent_.send(AgentMessage::argument, word);
    }
    agent_.send(AgentMessage::start, encode(request));
}

void Guest::start(const Words& argv, const StartOptions& options) {
    ending_ = Ending::exited;
    send_command(argv, {.is_server = options.is_server,
                        .listen_grace = options.listen_grace,
                        .on_terminal = options.input == Input::terminal,
                        .window = window_size()});
    if (options.input == Input::none) {
        agent_.send(AgentMessage::input);
    } else {
        keeps_input_ = options.repeats_input;
        input_sent_ = 0;
        input_.emplace(Fd::copy_of(STDIN_FILENO), std::bind_front(&Guest::take_input, this));
        send_more_input();
    }
    if (options.input == Input::terminal) {
        resize_watch_ = Watch::signal(
            SIGWINCH, [this] { agent_.send(AgentMessage::resize, encode(window_size())); });
    }
}

void Guest::take_input(std::string_view bytes) {
    agent_.send(AgentMessage::input, bytes);
    input_->set_paused(true);
    if (keeps_input_) {
        input_sent_ = kept_input_.append(bytes).size();
    }
    if (kept_input_.size() > most_kept_input) {
        throw UsageError(fmt::format("--seeds keeps at most {} MiB of standard input; put it in a "
                                     "file in this folder",
                                     most_kept_input >> 20));
    }
}

// One piece at a time: first what earlier jobs were given, and then what is new.
void Guest::send_more_input() {
    const std::string_view piece =
        keeps_input_ ? std::string_view(kept_input_).substr(input_sent_, input_piece) : "";
    input_->set_paused(!piece.empty());
    if (!piece.empty()) {
        input_sent_ += piece.size();
        agent_.send(AgentMessage::input, piece);
    }
}

void Guest::stop() {
    if (running()) {
        ending_ = Ending::stopped;
        agent_.send(AgentMessage::stop);
    }
}

void Guest::handle(AgentMessage message, std::string_view payload) {
    if (message == AgentMessage::answer) {
        answer_ += payload;
        answered_ = payload.empty();
    } else if (message == AgentMessage::ready) {
        ready_ = true;
    } else if (message == AgentMessage::serving) {
        listens_ = decode<bool>(payload);
    } else if (message == AgentMessage::input_taken && input_) {
        send_more_input();
    } else if (message == AgentMessage::input_read) {
        read_input_ = true;
    } else if (message == AgentMessage::standard_output) {
        output_.write(node_.name, OutputStream::standard_output, payload);
    } else if (message == AgentMessage::standard_error) {
        output_.write(node_.name, OutputStream::standard_error, payload);
        note_missing_library(payload);
    } else if (message == AgentMessage::exited) {
        exit_status_ = decode<int>(payload);
    }
}

// The dynamic loader writes its complaint in one piece.
void Guest::note_missing_library(std::string_view error_output) {
    constexpr std::string_view before = "error while loading shared libraries: ";
    const size_t start = error_output.find(before);
    const size_t end = error_output.find(": cannot open shared object file", start);
    if (end != std::string_view::npos && missing_library_.empty()) {
        missing_library_ = error_output.substr(start + before.size(), end - start - before.size());
    }
}

std::string Guest::await_answer() {
    answer_.clear();
    answered_ = false;
    wait_until([this] { return answered_ || down() || !agent_responds_; }, std::chrono::minutes(2));
    agent_responds_ = answered_;
    return std::exchange(answer_, {});
}

std::string Guest::mappings() {
    agent_.send(AgentMessage::list_mappings);
    return await_answer();
}

std::string Guest::output_of(const Words& argv) {
    send_command(argv, {.is_query = true});
    agent_.send(AgentMessage::input);
    return await_answer();
}

// Both sources are needed. After a crash only the console has the report, and if a command has
// silenced the console, only the kernel's log has it.
std::vector<KernelReport> Guest::take_kernel_reports(const Job& job) {
    if (ready_) {
        agent_.send(AgentMessage::list_kernel_log);
        const std::string log = await_answer();
        console_.catch_up();
        LineSplitter(std::bind_front(&KernelReports::add_line, &kernel_reports_)).add(log);
    }
    std::vector<KernelReport> reports = kernel_reports_.take();
    for (KernelReport& report : reports) {
        report.suppressed = job.suppressions != nullptr && job.suppressions->suppresses(report);
    }
    return reports;
}

void Guest::symbolize(GuestOutcome& outcome, const Job& job) {
    Symbolizer symbolizer(*this);
    if (job.lists_programs && ready_) {
        outcome.mapped_files = symbolizer.mapped_files();
    }
    if (!outcome.device) {
        return;
    }
    DeviceState& device = *outcome.device;
    for (std::vector<Finding>* list : {&device.findings, &device.doubts}) {
        for (Finding& finding : *list) {
            symbolizer.symbolize(finding);
            finding.seed = device.seed;
            finding.suppressed =
                job.suppressions != nullptr && job.suppressions->suppresses(finding);
        }
        *list = merged_by_site(std::move(*list));
    }
    drop_covered(device.doubts, device.findings);
}

GuestOutcome Guest::take_outcome(const Job& job) {
    input_.reset();
    resize_watch_ = {};
    GuestOutcome outcome{.name = node_.name, .device = take_device_state()};
    agent_.drain();
    console_.catch_up();
    outcome.ending = std::exchange(ending_, Ending::not_started);
    outcome.exit_status = std::exchange(exit_status_, {});
    outcome.never_listened = std::exchange(listens_, {}) == false;
    if (outcome.ending == Ending::stopped && !outcome.exit_status) {
        outcome.ending = Ending::hung;
        agent_responds_ = false;
    }
    outcome.kernel_reports = take_kernel_reports(job);
    if (down()) {
        outcome.ending = qemu_.exit_status() ? Ending::qemu_ended : Ending::guest_down;
    }
    if (down() || outcome.ending == Ending::hung) {
        outcome.log_tail = log_tail();
    }
    outcome.missing_library = std::exchange(missing_library_, {});
    outcome.read_input = std::exchange(read_input_, false);
    symbolize(outcome, job);
    if (capture_) {
        capture_->drain();
    }
    return outcome;
}

std::optional<DeviceState> Guest::take_device_state() {
    auto state = node_.has_device() ? monitor_.read_device() : std::nullopt;
    if (state) {
        for (auto& [name, value] : state->counters) {
            // A counter that has fallen was reset with the device.
            const uint64_t before = std::exchange(reported_counters_[name], value);
            value -= before <= value ? before : 0;
        }
    }
    return state;
}

std::string Guest::log_tail() {
    console_.catch_up();
    qemu_log_.catch_up();
    std::string words = console_.last_lines();
    if (const auto status = qemu_.exit_status()) {
        words += fmt::format("{}QEMU ended with status {}\n", qemu_log_.last_lines(), *status);
    }
    return words;
}

} // namespace rdma_ro
