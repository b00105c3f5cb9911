// SPDX-License-Identifier: GPL-2.0-or-later
#include "kernel_log.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <syslog.h>

#include <array>
#include <cinttypes>

namespace rdma_ro {
namespace {

// A kernel that never stops logging must not keep the agent here.
constexpr int most_records = 65536;

// /dev/kmsg escapes newlines and other unprintable bytes as \xNN. This undoes that.
std::string console_lines(const std::string& timestamp, std::string_view escaped) {
    std::string lines = timestamp;
    while (!escaped.empty()) {
        const bool is_escape = escaped.starts_with("\\x") && escaped.size() >= 4;
        lines += is_escape ? static_cast<char>(g_ascii_xdigit_value(escaped[2]) * 16 +
                                               g_ascii_xdigit_value(escaped[3]))
                           : escaped[0];
        lines += lines.back() == '\n' ? timestamp : "";
        escaped.remove_prefix(is_escape ? 4 : 1);
    }
    return lines + "\n";
}

} // namespace

KernelLog::KernelLog()
    : records_(checked(open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC), "/dev/kmsg")) {}

std::string KernelLog::take_warnings() {
    std::string lines;
    std::array<char, 8193> record;
    for (int count = 0; count < most_records; count++) {
        const ssize_t size = read(records_.get(), record.data(), record.size() - 1);
        if (size < 0 && errno != EPIPE) { // EPIPE only means that old records were lost
            break;
        }
        record[std::max<ssize_t>(size, 0)] = 0;
        int priority = 0, start = 0;
        uint64_t microseconds = 0;
        std::sscanf(record.data(), "%d,%*u,%" SCNu64 ",%*[^;];%n", &priority, &microseconds,
                    &start);
        if (start > 0 && LOG_PRI(priority) <= LOG_WARNING) {
            const std::string_view text = &record[start];
            lines += console_lines(
                fmt::format("[{:5}.{:06}] ", microseconds / 1000000, microseconds % 1000000),
                text.substr(0, text.find('\n')));
        }
    }
    return lines;
}

} // namespace rdma_ro
