// SPDX-License-Identifier: GPL-2.0-or-later
#include "suppressions.h"

#include "shared/system.h"
#include "status.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

namespace rdma_ro {
namespace {

std::string stripped(std::string text) {
    return g_strstrip(text.data());
}

// A pattern may leave out the folders of a path, and the scope of a function.
bool matches(const std::string& pattern, const std::string& text) {
    return std::ranges::any_of(
        std::array{pattern, "*/" + pattern, "*::" + pattern}, [&](const std::string& whole) {
            return g_pattern_match_simple(whole.c_str(), text.c_str()) != FALSE;
        });
}

} // namespace

Suppressions::Suppressions(const std::filesystem::path& file) {
    const std::map<std::string, std::string Frame::*> fields{
        {"function", &Frame::function}, {"file", &Frame::file}, {"object", &Frame::object}};
    std::string content;
    try {
        content = read_file(file);
    } catch (const std::exception& error) {
        throw UsageError(fmt::format("--suppressions: {}", error.what()));
    }
    if (g_utf8_validate_len(content.data(), content.size(), nullptr) == FALSE) {
        throw UsageError(fmt::format("--suppressions: {} is not UTF-8 text", file.native()));
    }
    const size_t byte_order_mark = content.starts_with("\ufeff") ? 3 : 0;
    const Owned<char*, g_strfreev> lines(g_regex_split_simple(
        R"(\R)", &content[byte_order_mark], G_REGEX_DEFAULT, G_REGEX_MATCH_DEFAULT));
    for (size_t index = 0; lines.get()[index] != nullptr; index++) {
        const std::string line = stripped(lines.get()[index]);
        if (line.empty() || line.starts_with('#')) {
            continue;
        }
        const size_t colon = line.find(':');
        const auto field = fields.find(stripped(line.substr(0, colon)));
        const std::string pattern =
            colon == std::string::npos ? "" : stripped(line.substr(colon + 1));
        if (field == fields.end() || pattern.empty()) {
            throw UsageError(
                fmt::format("{}:{}: '{}' is not function:PATTERN, file:PATTERN or object:PATTERN",
                            file.native(), index + 1, line));
        }
        rules_.push_back({field->second, pattern});
    }
}

bool Suppressions::cover(const Finding& finding) const {
    return std::ranges::any_of(rules_, [&](const Rule& rule) {
        return std::ranges::any_of(finding.frames, [&](const Frame& frame) {
            return matches(rule.pattern, frame.*rule.field) ||
                   (rule.field == &Frame::file && matches(rule.pattern, frame.place()));
        });
    });
}

} // namespace rdma_ro
