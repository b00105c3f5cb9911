// SPDX-License-Identifier: GPL-2.0-or-later
#include "session.h"

#include "display.h"
#include "records.h"
#include "testbed.h"
#include "verdict.h"

#include <csignal>

namespace rdma_ro {
namespace {

class Session : Output {
public:
    explicit Session(const Request& request)
        : request_(request), display_(request.action == Action::demo ? server_side : lone_side) {
        if (request.out) {
            records_.emplace(*request.out, request.job.commands.size());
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
            outcome_ = run_job();
            report();
        } catch (const UsageError& error) {
            give_up(Status::wrong_usage, error.what());
        } catch (const std::exception& error) {
            give_up(Status::own_failure, error.what());
        }
        wait_until([this] { return !display_.congested() || signal_ != 0; });
        check_display();
        if (records_) {
            records_->finish(request_, outcome_,
                             signal_ != 0 ? 128 + signal_ : static_cast<int>(status_), error_);
        }
        if (signal_ != 0) {
            std::signal(signal_, SIG_DFL);
            std::raise(signal_);
        }
        return status_;
    }

private:
    Outcome run_job() {
        Testbed testbed(request_.machine, request_.job.commands.size(), *this,
                        interruption_.get_token());
        std::optional<RawTerminal> terminal;
        if (request_.job.input == Input::terminal) {
            terminal.emplace();
        }
        return testbed.run(request_.job);
    }

    void report() {
        if (!error_) {
            status_ = status_of(outcome_);
        }
        for (const std::string& remark : remarks(request_.job, outcome_)) {
            display_.say(remark);
        }
        display_.say(summary(outcome_));
    }

    void give_up(Status status, const std::string& reason) {
        status_ = status;
        error_ = reason;
        display_.say(reason);
    }

    void interrupt(int signal) {
        signal_ = signal;
        interruption_.request_stop();
    }

    // A reader that has gone ends us as it ends any filter. Other lost output is a failure.
    void check_display() {
        if (display_.error() == EPIPE) {
            interrupt(SIGPIPE);
        } else if (display_.error() != 0 && !error_) {
            give_up(Status::own_failure,
                    std::string("cannot write the output: ") + g_strerror(display_.error()));
            interruption_.request_stop();
        }
    }

    void write(const Side& side, Stream stream, std::string_view bytes) override {
        if (records_) {
            records_->write(side, stream, bytes);
        }
        display_.write(side, stream, bytes);
        check_display();
    }

    bool congested() const override { return display_.congested(); }

    const Request& request_;
    Display display_;
    std::optional<Records> records_;
    std::vector<Watch> signal_watches_;
    std::stop_source interruption_;
    int signal_ = 0;
    Outcome outcome_;
    Status status_ = Status::success;
    std::optional<std::string> error_;
};

} // namespace

Status run_session(const Request& request) {
    return Session(request).run();
}

} // namespace rdma_ro
