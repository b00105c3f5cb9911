// SPDX-License-Identifier: GPL-2.0-or-later
#include "system.h"

#include <fcntl.h>
#include <pty.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <map>
#include <system_error>

namespace rdma_ro {
namespace {

GRegex* compiled(const char* pattern) {
    static std::map<std::string, Owned<GRegex, g_regex_unref>, std::less<>> known;
    auto entry = known.find(pattern);
    if (entry == known.end()) {
        GError* error = nullptr;
        GRegex* regex = g_regex_new(pattern, G_REGEX_RAW, G_REGEX_MATCH_DEFAULT, &error);
        throw_if(error);
        entry = known.emplace(pattern, regex).first;
    }
    return entry->second.get();
}

} // namespace

Fd Fd::copy_of(int fd) {
    return Fd(checked(fcntl(fd, F_DUPFD_CLOEXEC, 0), "dup"));
}

int checked(int result, const std::string& what) {
    if (result < 0) {
        throw std::system_error(errno, std::generic_category(), what);
    }
    return result;
}

void throw_if(GError* error) {
    if (const Owned<GError, g_error_free> owned{error}) {
        throw std::runtime_error(owned->message);
    }
}

std::string take_string(char* text) {
    const Owned<char, g_free> owned(text);
    return text != nullptr ? text : "";
}

std::optional<Words> match(const char* pattern, const std::string& text) {
    GRegex* regex = compiled(pattern);
    GMatchInfo* found = nullptr;
    const bool matches = g_regex_match(regex, text.c_str(), G_REGEX_MATCH_DEFAULT, &found) != FALSE;
    const Owned<GMatchInfo, g_match_info_free> owner(found);
    if (!matches) {
        return std::nullopt;
    }
    Words groups;
    for (int group = 0; group <= g_regex_get_capture_count(regex); group++) {
        groups.push_back(take_string(g_match_info_fetch(found, group)));
    }
    return groups;
}

std::string replaced(const char* pattern, const std::string& text, const std::string& replacement) {
    return take_string(g_regex_replace(compiled(pattern), text.c_str(), -1, 0, replacement.c_str(),
                                       G_REGEX_MATCH_DEFAULT, nullptr));
}

Words split(const std::string& text, const char* separators) {
    const Owned<char*, g_strfreev> parts(g_strsplit_set(text.c_str(), separators, -1));
    Words pieces(parts.get(), parts.get() + g_strv_length(parts.get()));
    std::erase(pieces, "");
    return pieces;
}

std::vector<char*> c_array(const Words& words) {
    std::vector<char*> array;
    array.reserve(words.size() + 1);
    for (const std::string& word : words) {
        array.push_back(const_cast<char*>(word.c_str()));
    }
    array.push_back(nullptr);
    return array;
}

std::string read_file(const std::filesystem::path& path) {
    char* content = nullptr;
    gsize size = 0;
    GError* error = nullptr;
    g_file_get_contents(path.c_str(), &content, &size, &error);
    throw_if(error);
    const Owned<char, g_free> owned(content);
    return {content, size};
}

void write_file(const std::filesystem::path& path, std::string_view content) {
    std::ofstream file(path);
    file << content << std::flush;
    checked(file ? 0 : -1, "cannot write " + path.string());
}

bool is_within(const std::filesystem::path& inner, const std::filesystem::path& outer) {
    return std::ranges::mismatch(inner, outer).in2 == outer.end();
}

std::pair<Fd, Fd> socket_pair() {
    int ends[2];
    checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "socketpair");
    return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> pipe_ends() {
    int ends[2];
    checked(pipe2(ends, O_CLOEXEC), "pipe");
    return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> terminal_ends(const winsize& window) {
    int controller = -1;
    int terminal = -1;
    checked(openpty(&controller, &terminal, nullptr, nullptr, &window), "openpty");
    return {Fd(controller), Fd(terminal)};
}

void die_with_parent(pid_t parent, int signal) {
    prctl(PR_SET_PDEATHSIG, signal);
    if (getppid() != parent) {
        _exit(1);
    }
}

void kill_child(pid_t pid) {
    if (waitpid(pid, nullptr, WNOHANG) == 0) {
        kill(pid, SIGKILL);
        waitpid(pid, nullptr, 0);
    }
}

int shell_status(int wait_status) {
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

} // namespace rdma_ro
