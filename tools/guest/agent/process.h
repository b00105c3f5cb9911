// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/channel.h"

#include <list>
#include <optional>
#include <set>

namespace rdma_ro {

// One command that the host has asked for. Its output and its exit status go back over the channel.
class Process {
public:
    Process(AgentChannel& channel, const Words& argv, const StartRequest& request);

    void write_input(std::string_view bytes);
    void resize(const winsize& window);
    void stop();

    // Pauses the command's output while the channel has a backlog, and asks for more input once the
    // last has been written. Call it after every event.
    void apply_flow_control();

    // Whether it has ended, and so has everything that it left writing in the background.
    bool finished() const;

private:
    struct ChildStreams {
        Fd input, output, error;
    };

    ChildStreams open_pipes();
    ChildStreams open_terminal(const winsize& window);
    void forward(Fd fd, AgentMessage message);
    void spawn(const Words& argv, const ChildStreams& streams, bool on_terminal);
    void await_listener(Duration grace);
    bool has_read_input() const;
    void report_exit(int status);

    AgentChannel& channel_;
    bool is_query_;
    GPid pid_ = 0;
    bool running_ = true;
    Fd terminal_;
    std::optional<FdWriter> input_;
    Fd input_pipe_; // the end that the command reads
    size_t input_size_ = 0;
    bool input_pending_ = false;
    std::list<FdReader> outputs_;
    Watch exit_watch_, listener_watch_, kill_timer_;
};

} // namespace rdma_ro
