// SPDX-License-Identifier: GPL-2.0-or-later
#include "command.h"

#include <gtest/gtest.h>
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>

namespace rdma_ro::test {
namespace {

namespace fs = std::filesystem;

constexpr Duration patience = std::chrono::minutes(10);

// Runs in the child, which then starts as it would from a terminal, however the tests were started.
void start_afresh(gpointer) {
    // Linux shares the CPUs among sessions, so in a new one the linters would no longer give way.
    if (isatty(STDIN_FILENO) != 0) {
        setsid();
        ioctl(STDIN_FILENO, TIOCSCTTY, 0);
    } else {
        setpgid(0, 0);
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const int number : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
        std::signal(number, SIG_DFL);
    }
}

FdReader::Callback append_to(std::string& text) {
    return [&text](std::string_view bytes) { text += bytes; };
}

} // namespace

Words command_line(const Words& arguments, const Words& options) {
    Words argv{command_path(), arguments.at(0), "--accel", accelerator()};
    if (!kernel_tree().empty() && std::ranges::count(arguments, "--kernel") == 0) {
        argv.insert(argv.end(), {"--kernel", kernel_tree()});
    }
    argv.insert(argv.end(), options.begin(), options.end());
    argv.insert(argv.end(), arguments.begin() + 1, arguments.end());
    return argv;
}

Program::Program(const Words& argv, const fs::path& folder, bool on_terminal) {
    std::signal(SIGPIPE, SIG_IGN);
    auto [child_input, input] = pipe_ends();
    auto [output, child_output] = pipe_ends();
    auto [error, child_error] = pipe_ends();
    if (on_terminal) {
        std::tie(terminal_, child_input) = terminal_ends({.ws_row = 24, .ws_col = 80});
        child_output = child_input.duplicate();
        input = terminal_.duplicate();
        output = terminal_.duplicate();
    }
    GError* failure = nullptr;
    g_spawn_async_with_fds(folder.c_str(), c_array(argv).data(), nullptr,
                           GSpawnFlags(G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD),
                           start_afresh, nullptr, &pid_, child_input.get(), child_output.get(),
                           child_error.get(), &failure);
    throw_if(failure);
    input_.emplace(std::move(input));
    output_reader_.emplace(std::move(output), append_to(output_));
    error_reader_.emplace(std::move(error), append_to(error_));
    exit_watch_ = Watch::child(pid_, [this](int status) { status_ = shell_status(status); });
}

Program::~Program() {
    exit_watch_ = {};
    if (!status_) {
        kill_child(pid_);
    }
}

void Program::close_input() {
    await("take its input", [this] { return input_->idle(); });
    input_.reset();
}

void Program::await_text(const std::string& stream, std::string_view text) {
    await("write " + std::string(text), [&] { return stream.find(text) != std::string::npos; });
}

int Program::wait() {
    await("end", [this] { return status_.has_value(); });
    return *status_;
}

void Program::await(const std::string& what, const std::function<bool()>& condition) {
    wait_until([&] { return condition() || status_; }, patience);
    if (output_reader_) {
        output_reader_->drain();
    }
    error_reader_->drain();
    if (!condition()) {
        throw std::runtime_error("the program did not " + what + "\n" + output_ + error_);
    }
}

Command::Command(const Words& arguments, const CommandOptions& options)
    : Program(command_line(arguments, {"--out", options.out}), options.folder, options.on_terminal),
      out_(options.folder / options.out), expect_kernel_warning_(options.expect_kernel_warning) {
    type(options.input);
}

CommandResult Command::finish() {
    CommandResult result{wait(), output(), error(), out_,
                         nlohmann::json::parse(read_file(out_ / "record.json"))};
    for (const auto& guest : result.record.at("guests")) {
        EXPECT_TRUE(expect_kernel_warning_ || guest.at("kernel_warnings").empty()) << error();
    }
    return result;
}

CommandResult run_command(const Words& arguments, const CommandOptions& options) {
    Command command(arguments, options);
    command.close_input();
    return command.finish();
}

Words qemu_from_arguments(const Words& options, const std::string& more) {
    Words argv = command_line({"qemu-args"}, options);
    argv.insert(argv.begin(), {"sh", "-c", R"-(eval "exec $("$0" "$@") )-" + more + "\""});
    return argv;
}

fs::path test_module(const std::string& name) {
    if (kernel_tree().empty()) {
        return guest_program(name);
    }
    const fs::path folder = new_folder();
    fs::copy(source_path("tests/guest/module"), folder);
    // A test wants its source lines, whether or not the kernel has its own.
    Program make({"make", "-C", kernel_tree(), "M=" + folder.string(), "KCFLAGS=-g", "modules"},
                 folder);
    EXPECT_EQ(make.wait(), 0) << make.output() << make.error();
    return folder / name;
}

} // namespace rdma_ro::test
