// SPDX-License-Identifier: GPL-2.0-or-later
#include "log.h"

namespace rdma_ro {
namespace {

constexpr size_t lines_kept = 200;
constexpr size_t longest_line_kept = 1024;

} // namespace

Log::Log(Fd source, FdReader::Callback on_bytes, LineSplitter::Callback on_line)
    : on_line_(std::move(on_line)), lines_(std::bind_front(&Log::add_line, this)),
      reader_(std::move(source), [this, copy = std::move(on_bytes)](std::string_view bytes) {
          lines_.add(bytes);
          copy(bytes);
      }) {}

void Log::catch_up() {
    reader_.drain();
    lines_.finish();
}

void Log::add_line(std::string_view line) {
    on_line_(line);
    last_lines_.emplace_back(line.substr(0, std::min(line.rfind('\r'), longest_line_kept)));
    if (last_lines_.size() > lines_kept) {
        last_lines_.pop_front();
    }
}

std::string Log::last_lines() const {
    std::string text;
    for (const std::string& line : last_lines_) {
        text += line + "\n";
    }
    return text;
}

} // namespace rdma_ro
