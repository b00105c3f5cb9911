// SPDX-License-Identifier: GPL-2.0-or-later
#include "option_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

namespace rdma_ro {
namespace {

struct Unit {
    const char* names; // a regular expression
    double size;
};

// The sum of one or more numbers, each with a unit. One number alone needs none.
std::optional<double> quantity(const std::string& text, std::span<const Unit> units) {
    std::optional<double> sum;
    std::string rest = text;
    do {
        const auto term = match(R"(\A\s*(\d+\.?\d*|\.\d+)\s*([a-zA-Z]*)\s*(.*)\z)", rest);
        if (!term) {
            return std::nullopt;
        }
        rest = term->at(3);
        const auto unit = std::ranges::find_if(units, [&](const Unit& each) {
            return match(fmt::format("(?i)^({})$", each.names).c_str(), term->at(2)).has_value();
        });
        if (unit == units.end() && (!term->at(2).empty() || sum || !rest.empty())) {
            return std::nullopt;
        }
        sum = sum.value_or(0) +
              g_ascii_strtod(term->at(1).c_str(), nullptr) * (unit == units.end() ? 1 : unit->size);
    } while (!rest.empty());
    return sum;
}

// Rounds up, so that a timeout of 200ms does not become 0, which means no timeout.
bool normalise_quantity(std::string& text, std::span<const Unit> units, uint64_t least,
                        uint64_t most) {
    const double value = std::ceil(quantity(text, units).value_or(-1));
    if (value < static_cast<double>(least) || value > static_cast<double>(most)) {
        return false;
    }
    text = std::to_string(static_cast<uint64_t>(value));
    return true;
}

} // namespace

std::string normalise_whole_number(std::string& text, uint64_t least, uint64_t most) {
    guint64 value = 0;
    if (!g_ascii_string_to_unsigned(g_strstrip(std::string(text).data()), 10, least, most, &value,
                                    nullptr)) {
        return fmt::format("'{}' is not a whole number from {} to {}", text, least, most);
    }
    text = std::to_string(value);
    return "";
}

// As with QEMU's own option, a gigabyte is 1,024 megabytes however it is spelled.
std::string normalise_memory(std::string& text, uint64_t least_mib, uint64_t most_mib) {
    constexpr Unit units[]{{"ki?b?", 1.0 / 1024}, {"mi?b?", 1}, {"gi?b?", 1024}};
    return normalise_quantity(text, units, least_mib, most_mib)
               ? ""
               : fmt::format("'{}' is not a size from {}M to {}G; with no unit it is in MiB", text,
                             least_mib, most_mib / 1024);
}

std::string normalise_duration(std::string& text, uint64_t most_seconds) {
    constexpr Unit units[]{{"ms", 0.001},
                           {"s|secs?|seconds?", 1},
                           {"m|mins?|minutes?", 60},
                           {"h|hrs?|hours?", 3600},
                           {"d|days?", 86400}};
    return normalise_quantity(text, units, 0, most_seconds)
               ? ""
               : fmt::format("'{}' is not a time of up to {} days, such as 90, 90s, 2m or 1h30m",
                             text, most_seconds / 86400);
}

std::string normalise_chance(std::string& text) {
    const bool is_number = match(R"(\A(\d+\.?\d*|\.\d+)([eE]-\d+)?( ?%)?\z)", text).has_value();
    const double chance = g_ascii_strtod(text.c_str(), nullptr) / (text.ends_with('%') ? 100 : 1);
    if (!is_number || chance > 1) {
        return fmt::format("'{}' is not a chance from 0 to 1, or from 0% to 100%", text);
    }
    text = fmt::to_string(chance);
    return "";
}

std::string check_property(const std::string& text) {
    if (!match("^[a-zA-Z][a-zA-Z0-9_.-]*=", text)) {
        return fmt::format("'{}' is not of the form PROPERTY=VALUE", text);
    }
    for (const std::string name : {"addr", "bus", "driver", "help", "id", "netdev"}) {
        if (text.starts_with(name + "=")) {
            return fmt::format("'{}' is not for setting: rdma-ro plugs the device in", name);
        }
    }
    return "";
}

std::string check_packages(const std::string& text) {
    const Words names = items_of(text);
    for (const std::string& name : names) {
        if (!match(R"(\A[a-z0-9][a-z0-9+.-]*[a-z0-9+]\z)", name)) {
            return fmt::format("'{}' is not the name of a Debian package", name);
        }
    }
    return names.empty() ? "it names no package" : "";
}

std::string check_not_empty(const std::string& text) {
    return text.empty() ? "it is empty" : "";
}

std::string check_kernel_arguments(const std::string& text) {
    return text.size() > 1024 ? "the kernel takes at most 1024 more bytes of arguments" : "";
}

Words items_of(const std::string& list) {
    return split(list, ", \t\r\n");
}

} // namespace rdma_ro
