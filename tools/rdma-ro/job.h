// SPDX-License-Identifier: GPL-2.0-or-later
// What booted guests are asked to do, and what came of it.
#pragma once

#include "kernel_reports.h"
#include "monitor.h"
#include "report/suppressions.h"

#include <functional>
#include <optional>
#include <span>

namespace rdma_ro {

enum class OutputStream { standard_output, standard_error, console, qemu, capture };

const char* name_of(OutputStream stream);

// Takes everything that the guests write.
class Output {
public:
    virtual ~Output() = default;
    virtual void write(std::string_view guest, OutputStream stream, std::string_view bytes) = 0;

    // News for the user, in the middle of a job.
    virtual void note(std::string_view /*message*/) {}

    // While this holds, the commands are made to wait.
    virtual bool congested() const { return false; }
};

enum class Input {
    none,
    forwarded, // our own standard input
    terminal,  // the same, and the command runs on a terminal like ours
};

// The first guest's command starts first, and only it gets input. If there are other guests, it is
// their server, and their commands start once it listens.
struct Job {
    std::vector<Words> commands; // one for each node of the topology, in its order
    Input input = Input::none;
    std::optional<Duration> timeout;
    Suppressions* suppressions = nullptr;
    bool stops_server = false;   // once the client has succeeded; otherwise it is waited for
    bool repeats_input = false;  // the next such job gets the same input, from its start
    bool lists_programs = false; // in GuestOutcome::mapped_files

    // Two shell lines, with {server} and {server-oob} filled in.
    static Job pair(const std::string& server_line, const std::string& client_line);
};

enum class Ending {
    not_started,
    exited,
    stopped,    // by us
    hung,       // it could not be stopped
    guest_down, // the kernel panicked, or the guest powered off or rebooted
    qemu_ended,
};

struct GuestOutcome {
    std::string name;
    Ending ending = Ending::not_started;
    std::optional<int> exit_status;
    bool never_listened = false;       // a server whose client was started all the same
    std::optional<DeviceState> device; // its counters cover the time since the previous job
    std::vector<KernelReport> kernel_reports;
    Words mapped_files;          // the programs and libraries that were run
    std::string log_tail;        // of the console or QEMU, if either ended the job
    std::string missing_library; // the first that the dynamic loader complained of
    bool read_input = false;

    // Its status was not 0, nor that of the signals by which it was stopped.
    bool command_failed() const;
    // The first that fails the run, or null.
    const KernelReport* kernel_fault() const;

    std::span<const Finding> findings() const {
        return device ? device->findings : std::span<const Finding>();
    }
};

struct Outcome {
    std::vector<GuestOutcome> guests; // in the order of the topology
    bool timed_out = false;
    bool interrupted = false;

    bool succeeded() const;

    // Whether there is a finding that is not suppressed.
    bool found_stale_read() const;
    // Whether the guests can take another job.
    bool left_guests_usable() const;

    // Whether a detector ran out of room, and so may have left findings out.
    bool overflowed() const;

    bool read_input() const;

    // The sum over the guests that have the device.
    uint64_t counter(const std::string& name) const;
};

} // namespace rdma_ro
