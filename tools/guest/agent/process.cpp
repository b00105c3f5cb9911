// SPDX-License-Identifier: GPL-2.0-or-later
#include "process.h"

#include "listeners.h"

#include <fcntl.h>
#include <glib-unix.h>

#include <algorithm>
#include <csignal>

namespace rdma_ro {
namespace {

using namespace std::chrono_literals;

constexpr Duration listen_poll_period = 50ms;
constexpr Duration kill_grace = 2s;

// Runs in the child. Its own session lets stop() reach everything that it starts.
void enter_session(gpointer on_terminal) {
    setsid();
    if (*static_cast<bool*>(on_terminal)) {
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    }
    std::signal(SIGPIPE, SIG_DFL);
}

} // namespace

Process::Process(AgentChannel& channel, const Words& argv, const StartRequest& request)
    : channel_(channel), is_query_(request.is_query) {
    if (request.is_server) {
        await_listener(request.listen_grace);
    }
    spawn(argv, request.on_terminal ? open_terminal(request.window) : open_pipes(),
          request.on_terminal);
}

Process::ChildStreams Process::open_pipes() {
    auto [child_input, input] = pipe_ends();
    auto [output, child_output] = pipe_ends();
    auto [error, child_error] = pipe_ends();
    g_unix_set_fd_nonblocking(input.get(), TRUE, nullptr);
    input_.emplace(std::move(input));
    input_pipe_ = child_input.duplicate();
    if (is_query_) {
        forward(std::move(output), AgentMessage::answer);
        child_error = Fd(checked(open("/dev/null", O_WRONLY | O_CLOEXEC), "/dev/null"));
    } else {
        forward(std::move(output), AgentMessage::standard_output);
        forward(std::move(error), AgentMessage::standard_error);
    }
    return {std::move(child_input), std::move(child_output), std::move(child_error)};
}

Process::ChildStreams Process::open_terminal(const winsize& window) {
    Fd child;
    std::tie(terminal_, child) = terminal_ends(window);
    g_unix_set_fd_nonblocking(terminal_.get(), TRUE, nullptr);
    input_.emplace(terminal_.duplicate());
    forward(terminal_.duplicate(), AgentMessage::standard_output);
    return {child.duplicate(), child.duplicate(), child.duplicate()};
}

void Process::forward(Fd fd, AgentMessage message) {
    outputs_.emplace_back(std::move(fd), [this, message](std::string_view bytes) {
        if (!bytes.empty()) {
            channel_.send(message, bytes);
        }
    });
}

void Process::spawn(const Words& argv, const ChildStreams& streams, bool on_terminal) {
    GError* error = nullptr;
    g_spawn_async_with_fds(nullptr, c_array(argv).data(), nullptr,
                           GSpawnFlags(G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD),
                           enter_session, &on_terminal, &pid_, streams.input.get(),
                           streams.output.get(), streams.error.get(), &error);
    if (const Owned<GError, g_error_free> failure{error}) {
        if (!is_query_) {
            channel_.send(AgentMessage::standard_error,
                          std::string("rdma-ro: ") + error->message + "\n");
        }
        report_exit(error->code == G_SPAWN_ERROR_NOENT ? 127 : 126);
        return;
    }
    exit_watch_ = Watch::child(pid_, [this](int status) { report_exit(shell_status(status)); });
}

void Process::await_listener(Duration grace) {
    const auto deadline = std::chrono::steady_clock::now() + grace;
    listener_watch_ = Watch::every(listen_poll_period, [this, deadline, earlier = listeners()] {
        const bool listens = !std::ranges::includes(earlier, listeners());
        if (listens || std::chrono::steady_clock::now() > deadline) {
            channel_.send(AgentMessage::serving, encode(listens));
            listener_watch_ = {};
        }
    });
}

// The command has read what we were given and is no longer queued. A terminal cannot tell us what
// is queued, so there all input counts as read.
bool Process::has_read_input() const {
    int in_pipe = 0;
    ioctl(input_pipe_.get(), FIONREAD, &in_pipe);
    return input_size_ > in_pipe + (input_ ? input_->backlog() : 0);
}

void Process::report_exit(int status) {
    for (FdReader& output : outputs_) {
        output.drain();
    }
    if (kill_timer_) {
        // A stopped shell ends at once, and may leave children that ignore SIGTERM.
        kill(-pid_, SIGKILL);
    }
    running_ = false;
    listener_watch_ = {};
    kill_timer_ = {};
    if (has_read_input()) {
        channel_.send(AgentMessage::input_read);
    }
    input_.reset();
    input_pipe_ = {};
    if (is_query_) {
        channel_.send(AgentMessage::answer);
    } else {
        channel_.send(AgentMessage::exited, encode(status));
    }
}

void Process::write_input(std::string_view bytes) {
    if (bytes.empty()) {
        input_.reset();
    } else if (input_) {
        input_->write(bytes);
        input_size_ += bytes.size();
        input_pending_ = true;
    }
}

void Process::resize(const winsize& window) {
    ioctl(terminal_.get(), TIOCSWINSZ, &window);
}

void Process::stop() {
    if (running_) {
        kill(-pid_, SIGTERM);
        kill_timer_ = Watch::every(kill_grace, [this] { kill(-pid_, SIGKILL); });
    }
}

void Process::apply_flow_control() {
    if (input_pending_ && input_ && input_->idle() && input_->error() == 0) {
        input_pending_ = false;
        channel_.send(AgentMessage::input_taken);
    }
    for (FdReader& output : outputs_) {
        output.set_paused(channel_.has_backlog());
    }
}

bool Process::finished() const {
    return !running_ && std::ranges::all_of(outputs_, &FdReader::ended);
}

} // namespace rdma_ro
