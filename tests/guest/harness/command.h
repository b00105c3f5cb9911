// SPDX-License-Identifier: GPL-2.0-or-later
// The rdma-ro executable, run as a user would.
#pragma once

#include "common/fd_io.h"
#include "environment.h"

#include <nlohmann/json.hpp>

#include <optional>

namespace rdma_ro::test {

// A host program with pipes, or a terminal, for streams. It is killed if it outlives the object.
class Program {
public:
    Program(const Words& argv, const std::filesystem::path& folder, bool on_terminal = false);
    Program(Program&&) = delete;
    ~Program();

    GPid pid() const { return pid_; }
    int terminal() const { return terminal_.get(); }
    const std::string& output() const { return output_; }
    const std::string& error() const { return error_; }

    void type(std::string_view bytes) { input_->write(bytes); }
    void close_input();
    void close_output() { output_reader_.reset(); }

    // Throws if the program ends without having written the text.
    void await_output(std::string_view text) { await_text(output_, text); }
    void await_error(std::string_view text) { await_text(error_, text); }

    // The exit status, as shell_status gives it.
    int wait();

private:
    void await_text(const std::string& stream, std::string_view text);
    void await(const std::string& what, const std::function<bool()>& condition);

    GPid pid_ = 0;
    Fd terminal_;
    std::optional<FdWriter> input_;
    std::optional<FdReader> output_reader_, error_reader_;
    std::string output_, error_;
    Watch exit_watch_;
    std::optional<int> status_;
};

// rdma-ro with these arguments, of which the action comes first. --accel, the tests' --kernel and
// the options are put after the action.
Words command_line(const Words& arguments, const Words& options = {});

// For a test that needs a stale read with no detector. A busy host pauses a guest for longer than
// the default hold time of 1 ms, and the write has then landed before the guest looks.
inline constexpr const char* long_hold = "--set=hold-us=10000";

struct CommandOptions {
    std::filesystem::path folder = new_folder();
    std::filesystem::path out = new_folder("out");
    std::string input;
    bool on_terminal = false;
    bool expect_kernel_warning = false; // otherwise one fails the test
};

struct CommandResult {
    int status;
    std::string output, error;
    std::filesystem::path out;
    nlohmann::json record;
};

// `rdma-ro demo`, `run` or `shell`, with --accel, --out and the tests' --kernel added.
class Command : public Program {
public:
    explicit Command(const Words& arguments, const CommandOptions& options = {});

    CommandResult finish();

private:
    std::filesystem::path out_;
    bool expect_kernel_warning_;
};

CommandResult run_command(const Words& arguments, const CommandOptions& options = {});

// A Program that runs what `rdma-ro qemu-args` prints for the options, with more for QEMU.
Words qemu_from_arguments(const Words& options, const std::string& more = "");

// One of tests/guest/module, built for the kernel that the tests run on.
std::filesystem::path test_module(const std::string& name);

} // namespace rdma_ro::test
