// SPDX-License-Identifier: GPL-2.0-or-later
#include "option_checks.h"

#include <fmt/format.h>
#include <glib.h>

namespace rdma_ro {
namespace {

bool matches(const char* pattern, const std::string& text) {
    return g_regex_match_simple(pattern, text.c_str(), G_REGEX_RAW, G_REGEX_MATCH_DEFAULT) != FALSE;
}

} // namespace

std::string normalise_whole_number(std::string& text, uint64_t least, uint64_t most) {
    guint64 value = 0;
    if (!g_ascii_string_to_unsigned(text.c_str(), 10, least, most, &value, nullptr)) {
        return fmt::format("'{}' is not a whole number from {} to {}", text, least, most);
    }
    text = std::to_string(value);
    return "";
}

std::string normalise_chance(std::string& text) {
    const bool is_number = matches(R"(\A(\d+\.?\d*|\.\d+)([eE]-\d+)?%?\z)", text);
    const double chance = g_ascii_strtod(text.c_str(), nullptr) / (text.ends_with('%') ? 100 : 1);
    if (!is_number || chance > 1) {
        return fmt::format("'{}' is not a chance from 0 to 1, or from 0% to 100%", text);
    }
    text = fmt::to_string(chance);
    return "";
}

std::string check_property(const std::string& text) {
    if (!matches("^[a-zA-Z][a-zA-Z0-9_.-]*=", text)) {
        return fmt::format("'{}' is not of the form PROPERTY=VALUE", text);
    }
    for (const std::string name : {"addr", "bus", "driver", "help", "id", "netdev"}) {
        if (text.starts_with(name + "=")) {
            return fmt::format("'{}' is not for setting: rdma-ro plugs the device in", name);
        }
    }
    return "";
}

std::string check_package(const std::string& text) {
    const bool is_name = matches(R"(\A[a-z0-9][a-z0-9+.-]*[a-z0-9+]\z)", text);
    return is_name ? "" : fmt::format("'{}' is not the name of a Debian package", text);
}

std::string check_not_empty(const std::string& text) {
    return text.empty() ? "it is empty" : "";
}

std::string check_kernel_arguments(const std::string& text) {
    return text.size() > 1024 ? "the kernel takes at most 1024 more bytes of arguments" : "";
}

} // namespace rdma_ro
