// SPDX-License-Identifier: GPL-2.0-or-later
// RAII wrappers for Linux and GLib, and helpers that turn their errors into exceptions.
#pragma once

#include <glib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace rdma_ro {

class Fd {
public:
    Fd() = default;
    explicit Fd(int fd) : fd_(fd) {}
    Fd(Fd&& other) noexcept : fd_(other.release()) {}
    Fd& operator=(Fd&& other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Fd() {
        if (fd_ >= 0) {
            close(fd_);
        }
    }

    int get() const { return fd_; }
    int release() { return std::exchange(fd_, -1); }
    Fd duplicate() const { return copy_of(fd_); }
    static Fd copy_of(int fd);

private:
    int fd_ = -1;
};

template <typename T, auto Free>
using Owned = std::unique_ptr<T, std::integral_constant<decltype(Free), Free>>;

using Words = std::vector<std::string>;

// Returns the result of a system call, or throws its errno.
int checked(int result, const std::string& what);

// Throws the error, if there is one, and frees it.
void throw_if(GError* error);

// Takes over a string that GLib allocated.
std::string take_string(char* text);

// Searches the text for a Perl-style regular expression. Returns the whole match followed by each
// group, or nothing if there is no match. A group that matched nothing is empty.
std::optional<Words> match(const char* pattern, const std::string& text);

// The replacement may name groups, as \1.
std::string replaced(const char* pattern, const std::string& text, const std::string& replacement);

// Cuts the text at each of the separator characters, and drops the empty pieces.
Words split(const std::string& text, const char* separators);

// The words as execve takes them. They must outlive the result.
std::vector<char*> c_array(const Words& words);

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view content);

// Compares the paths as text, and follows no links. A folder is within itself.
bool is_within(const std::filesystem::path& inner, const std::filesystem::path& outer);

std::pair<Fd, Fd> socket_pair();

// The end that reads, then the end that writes.
std::pair<Fd, Fd> pipe_ends();

// A new terminal: the end that controls it, then the end for a program.
std::pair<Fd, Fd> terminal_ends(const winsize& window);

// Call this in a new child process. It will then get the signal when its parent ends.
void die_with_parent(pid_t parent, int signal);

// Kills and reaps a child process, unless it has been reaped.
void kill_child(pid_t pid);

// The status as a shell gives it: 128 and up for a signal.
int shell_status(int wait_status);

} // namespace rdma_ro
