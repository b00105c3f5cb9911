// SPDX-License-Identifier: GPL-2.0-or-later
#include "session.h"

#include "diagnosis.h"
#include "display.h"
#include "records.h"
#include "replay.h"
#include "replay_check.h"
#include "report/text.h"
#include "rerun.h"
#include "testbed.h"
#include "verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

namespace rdma_ro {
namespace {

class Session : Output {
public:
    explicit Session(const Request& request)
        : request_(request), display_(request.runs_our_program() ? server_node : lone_node) {
        if (!request.suppressions.empty()) {
            request_.job.suppressions = &suppressions_.emplace(request.suppressions);
        }
        if (request.out) {
            records_.emplace(request);
            request_.job.lists_programs = true;
        }
        std::signal(SIGPIPE, SIG_IGN);
        for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
            // As under nohup, a signal that we were told to ignore stays ignored.
            if (std::signal(number, SIG_IGN) != SIG_IGN) {
                signal_watches_.push_back(
                    Watch::signal(number, [this, number] { interrupt(number); }));
            }
        }
    }

    Status run() {
        try {
            run_seeds();
            report();
        } catch (const UsageError& error) {
            give_up(Status::wrong_usage, error.what());
        } catch (const std::exception& error) {
            give_up(Status::own_failure, error.what());
        }
        flush_display();
        if (records_) {
            report_.title = title();
            report_.repeat = repeat_line();
            report_.exit_status = signal_ != 0 ? 128 + signal_ : static_cast<int>(status_);
            for (const std::string& remark : records_->finish(request_, report_)) {
                display_.say(printable(remark));
            }
        }
        if (!report_.summary.empty()) {
            display_.say(report_.summary);
        }
        flush_display();
        if (signal_ != 0) {
            std::signal(signal_, SIG_DFL);
            std::raise(signal_);
        }
        return status_;
    }

private:
    // Stops at the first seed that does not pass, and leaves that seed in the request.
    void run_seeds() {
        Testbed testbed(request_.machine, request_.topology, *this, interruption_.get_token());
        std::optional<RawTerminal> terminal;
        if (request_.job.input == Input::terminal) {
            terminal.emplace();
        }
        run_seed(testbed);
        while (report_.runs.size() < request_.seeds && status_of(last()) == Status::success) {
            ++request_.machine.seed;
            if (records_) {
                records_->start_next_seed();
            }
            run_seed(testbed);
        }
    }

    void run_seed(Testbed& testbed) {
        const uint64_t seed = request_.machine.seed;
        if (request_.seeds > 1) {
            display_.say(
                fmt::format("seed {} ({} of {})", seed, report_.runs.size() + 1, request_.seeds));
        }
        // The entry is added first, so that the report has it even if the run throws. Earlier seeds
        // give up their outcomes, to bound the memory of a long run; only their doubts go on.
        Outcome previous, placeholder;
        if (!report_.runs.empty()) {
            previous = std::exchange(report_.runs.back().outcome, {});
            earlier_seeds_.add(previous);
        }
        for (const GuestOutcome& guest : previous.guests) {
            placeholder.guests.push_back({.name = guest.name});
        }
        SeedRun& run = report_.runs.emplace_back(SeedRun{seed, placeholder});
        if (report_.runs.size() > 1) {
            testbed.set_seed(seed);
        }
        const auto start = std::chrono::steady_clock::now();
        run.outcome = testbed.run(request_.job);
        run.time = std::chrono::duration_cast<Duration>(std::chrono::steady_clock::now() - start);
        run.outcome.inherit_doubts(previous);
    }

    void report() {
        const Status status = status_of(last());
        for (const std::string& finding : finding_reports(last())) {
            display_.say(finding);
        }
        remark_on_outcome();
        if (!report_.error) {
            status_ = status;
        }
        report_.cause = cause_of_failure(request_.job, last());
        if (status_ == Status::success) {
            fail_if_nothing_was_tested();
        }
        if (records_) {
            report_.programs = programs_of(request_, last(), start_);
        }
        if (request_.action == Action::run && request_.reruns &&
            status_ == Status::command_failed && !last().interrupted) {
            look_for_cause();
        }
        if (request_.action == Action::run &&
            (status_ == Status::stale_read || report_.fails_again == true)) {
            display_.say(printable("to repeat: " + repeat_line()));
        }
        report_.summary = summary(last(), earlier_seeds_);
    }

    void remark_on_outcome() {
        const auto remark_on_each = [this](const Words& texts) {
            std::ranges::for_each(texts, std::bind_front(&Session::remark, this));
        };
        remark_on_each(remarks(request_.job, last()));
        if (last().interrupted) {
            return;
        }
        if (request_.replayed) {
            remark_on_each(differences_from_record(request_, last()));
        }
        for (const std::string& rule : suppressions_ ? suppressions_->unmatched_rules() : Words{}) {
            remark(printable(rule + " matched nothing"));
        }
    }

    // Commands can succeed without having tested what they were meant to.
    void fail_if_nothing_was_tested() {
        Totals all_seeds = earlier_seeds_;
        all_seeds.add(last());
        if (request_.replayed && request_.replayed->read_input && !last().read_input()) {
            status_ = Status::wrong_usage;
            report_.cause = "the recorded run read its standard input, which no record keeps; give "
                            "the replay the same";
        } else if (request_.require_reordering && !all_seeds.tested_reordering()) {
            status_ = Status::nothing_reordered;
            report_.cause =
                "nothing was reordered, and --require-reordering asks that something is";
        } else {
            return;
        }
        remark(report_.cause);
    }

    void look_for_cause() {
        Reruns reruns(request_, report_.runs.back().time, *this, interruption_.get_token());
        const Diagnosis diagnosis =
            diagnose(request_, report_, std::bind_front(&Reruns::run, &reruns));
        report_.passes_under_strict = diagnosis.passes_under_strict;
        report_.fails_again = diagnosis.fails_again;
        if (!diagnosis.remark.empty()) {
            remark(printable(diagnosis.remark));
        }
    }

    const Outcome& last() const { return report_.runs.back().outcome; }

    // A record with no guests in it cannot be replayed.
    std::string repeat_line() const {
        if (request_.runs_our_program() && !report_.runs.empty() && !last().guests.empty()) {
            return shell_line(
                {"rdma-ro", "replay", std::filesystem::absolute(request_.out.value())});
        }
        return "rdma-ro " + shell_line(run_arguments(request_));
    }

    std::string title() const {
        const std::vector<Words>& commands = request_.job.commands;
        if (commands.size() == 1) {
            return shell_line(commands.front());
        }
        Words lines;
        for (const Words& command : commands) {
            lines.push_back(command.back());
        }
        return fmt::to_string(fmt::join(lines, " | "));
    }

    void remark(const std::string& text) {
        report_.remarks.push_back(text);
        display_.say(text);
    }

    void give_up(Status status, const std::string& reason) {
        status_ = status;
        report_.error = reason;
        display_.say(reason);
    }

    void interrupt(int signal) {
        signal_ = signal;
        interruption_.request_stop();
    }

    void flush_display() {
        wait_until([this] { return !display_.has_backlog() || signal_ != 0; });
        check_display();
    }

    // If the reader of our output has gone, we end by SIGPIPE like any program in a pipeline. Any
    // other write error is our own failure.
    void check_display() {
        if (display_.error() == EPIPE) {
            interrupt(SIGPIPE);
        } else if (display_.error() != 0 && !report_.error) {
            give_up(Status::own_failure,
                    std::string("cannot write the output: ") + g_strerror(display_.error()));
            interruption_.request_stop();
        }
    }

    void write(std::string_view guest, OutputStream stream, std::string_view bytes) override {
        if (records_) {
            records_->write(guest, stream, bytes);
        }
        display_.write(guest, stream, bytes);
        check_display();
    }

    void note(std::string_view message) override { display_.say(message); }

    bool has_backlog() const override { return display_.has_backlog(); }

    Request request_;
    Display display_;
    std::optional<Suppressions> suppressions_;
    std::optional<Records> records_;
    std::filesystem::file_time_type start_ = std::filesystem::file_time_type::clock::now();
    std::vector<Watch> signal_watches_;
    std::stop_source interruption_;
    int signal_ = 0;
    RunReport report_;
    Totals earlier_seeds_;
    Status status_ = Status::success;
};

} // namespace

Status run_session(const Request& request) {
    return Session(request).run();
}

} // namespace rdma_ro
