// SPDX-License-Identifier: GPL-2.0-or-later
// A job is what booted guests are asked to run. An outcome is what happened.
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

    // A message from rdma-ro to the user, while a job is running.
    virtual void note(std::string_view /*message*/) {}

    // While this is true, the guests' output is not read, so their commands block on writing.
    virtual bool has_backlog() const { return false; }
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
    // The clients start after this long, even if the server does not listen.
    Duration listen_grace = std::chrono::seconds(10);
    Suppressions* suppressions = nullptr;
    bool fails_on_doubt = false;
    bool stops_server = false;   // once the client has succeeded, instead of waiting for it
    bool repeats_input = false;  // the next such job gets the same input, from its start
    bool lists_programs = false; // fills in GuestOutcome::mapped_files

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
    std::string log_tail;        // the console and QEMU's messages, after a crash or hang
    std::string missing_library; // the first that the dynamic loader complained of
    bool read_input = false;

    // Whether the exit status is a failure. Being killed by our own SIGTERM or SIGKILL is not one.
    bool command_failed() const;
    // The first kernel report that fails the run, or null.
    const KernelReport* kernel_fault() const;

    std::span<const Finding> findings() const {
        return device ? device->findings : std::span<const Finding>();
    }
    std::span<const Finding> doubts() const {
        return device ? device->doubts : std::span<const Finding>();
    }
};

struct Outcome {
    std::vector<GuestOutcome> guests; // in the order of the topology
    bool timed_out = false;
    bool interrupted = false;
    bool fails_on_doubt = false; // as the job did

    bool succeeded() const;

    // Whether there is a finding that is not suppressed, or such a doubt if those count.
    bool found_stale_read() const;
    // Whether the guests can take another job.
    bool left_guests_usable() const;

    // Whether a detector ran out of room, and so may have left findings out.
    bool overflowed() const;

    bool read_input() const;

    // The sum over the guests that have the device.
    uint64_t counter(const std::string& name) const;

    // Takes over the doubts of an earlier job in the same guests, at the sites that it lacks.
    void inherit_doubts(const Outcome& earlier);
};

} // namespace rdma_ro
