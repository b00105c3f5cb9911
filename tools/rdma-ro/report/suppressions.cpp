// SPDX-License-Identifier: GPL-2.0-or-later
#include "suppressions.h"

#include "debug_info.h"
#include "status.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace rdma_ro {
namespace {

std::string stripped(std::string text) {
    return g_strstrip(text.data());
}

bool glob_matches(const std::string& pattern, const std::string& text) {
    return g_pattern_match_simple(pattern.c_str(), text.c_str()) != FALSE;
}

// The path without leading ./ and ../, which depend on the folder that the compiler was run in.
std::string plain_path(const std::string& path) {
    return replaced(R"(^(\.\.?/)+)", std::filesystem::path(path).lexically_normal(), "");
}

// A pattern may leave out the folders. Then it is for the name alone: libc* is not to match all
// that lies in a folder named libcache.
bool path_matches(const std::string& pattern, const std::string& path) {
    const std::string plain = plain_path(path);
    if (pattern.find('/') == std::string::npos && !pattern.starts_with('*')) {
        return glob_matches(pattern, plain.substr(plain.rfind('/') + 1));
    }
    return glob_matches(pattern, plain) || glob_matches("*/" + pattern, plain);
}

// Without parameters, template arguments or the suffix of a clone that the compiler made.
std::string bare_function(const std::string& name) {
    const std::string bare = plain_function_name(name);
    return replaced(R"(( +const|(\.(isra|part|constprop|cold|lto_priv)(\.\d+)?)+)$)", bare, "");
}

} // namespace

Suppressions::Suppressions(const std::filesystem::path& file) {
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
        const std::string line = stripped(replaced(R"((^|\s)#.*)", lines.get()[index], ""));
        if (!line.empty()) {
            add_rule(line, fmt::format("{}:{}", file.native(), index + 1));
        }
    }
}

void Suppressions::add_rule(const std::string& line, const std::string& place) {
    static const std::map<std::string, Kind> kinds{{"function", Kind::function},
                                                   {"file", Kind::file},
                                                   {"object", Kind::object},
                                                   {"kernel", Kind::kernel}};
    const std::string source = fmt::format("{}: '{}'", place, line);
    const auto parts = match(R"-(^(\w+)\s*:\s*(?|"(.+)"|'(.+)'|(.+))$)-", line);
    const auto kind = parts ? kinds.find(parts->at(1)) : kinds.end();
    if (kind == kinds.end()) {
        throw UsageError(
            source + " is not function:PATTERN, file:PATTERN, object:PATTERN or kernel:PATTERN");
    }
    std::string pattern = parts->at(2);
    if (kind->second == Kind::function) {
        pattern = stripped(bare_function(pattern));
    } else if (kind->second == Kind::kernel) {
        pattern = "*" + pattern + "*";
    } else {
        // A folder stands for all that is in it, and frames have no columns.
        pattern = replaced(R"((:\d+):\d+$)", plain_path(pattern), R"(\1)");
        pattern += pattern.ends_with('/') ? "*" : "";
    }
    rules_.push_back({kind->second, pattern, source});
}

bool Suppressions::Rule::matches(const StackFrame& frame) const {
    if (kind == Kind::function) {
        const std::string name = bare_function(frame.function);
        return !name.empty() &&
               (glob_matches(pattern, name) || glob_matches("*::" + pattern, name));
    }
    if (kind == Kind::file) {
        return path_matches(pattern, frame.place()) ||
               (!frame.file.empty() && path_matches(pattern, frame.file));
    }
    return kind == Kind::object && path_matches(pattern, frame.object);
}

template <typename Matches>
bool Suppressions::mark_rules(Matches matches) {
    bool any = false;
    for (Rule& rule : rules_) {
        if (matches(rule)) {
            any = rule.has_matched = true;
        }
    }
    return any;
}

// The C library is at the bottom of every stack, since it calls main and starts each thread. So its
// frames count only above the site, or object:libc* would suppress everything.
bool Suppressions::suppresses(const Finding& finding) {
    const StackFrame* const site = &finding.site();
    return mark_rules([&](const Rule& rule) {
        return std::ranges::any_of(finding.frames, [&](const StackFrame& frame) {
            return (&frame <= site || !frame.is_runtime()) && rule.matches(frame);
        });
    });
}

// Two kinds of line are ignored: "? function", which is only a leftover address on the stack, and
// the list of modules, which names all that are loaded.
bool Suppressions::suppresses(const KernelReport& report) {
    return mark_rules([&](const Rule& rule) {
        return rule.kind == Kind::kernel &&
               std::ranges::any_of(report.lines, [&](const std::string& line) {
                   return glob_matches(rule.pattern, line) &&
                          !match(R"(^\s*(\? |Modules linked in))", line);
               });
    });
}

Words Suppressions::unmatched_rules() const {
    Words sources;
    for (const Rule& rule : rules_) {
        if (!rule.has_matched) {
            sources.push_back(rule.source);
        }
    }
    return sources;
}

} // namespace rdma_ro
