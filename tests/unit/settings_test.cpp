// SPDX-License-Identifier: GPL-2.0-or-later
// The table of settings: the docs agree with it, and the simulator obeys it.
#include <cmath>
#include <fstream>
#include <map>
#include <sstream>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "sim/network.h"

namespace rdma_ro::sim {
namespace {

using Defaults = std::multimap<std::string, std::string>;

// As a user would write it.
std::string value_text(const RdmaRoSettingInfo& info, const Settings& settings) {
    const void* field = rdma_ro_setting_field(&info, &settings);
    switch (info.values.type) {
    case RDMA_RO_SETTING_BOOL:
        return *static_cast<const bool*>(field) ? "on" : "off";
    case RDMA_RO_SETTING_UINT32:
        return std::to_string(*static_cast<const uint32_t*>(field));
    case RDMA_RO_SETTING_UINT64:
        return std::to_string(*static_cast<const uint64_t*>(field));
    case RDMA_RO_SETTING_DOUBLE:
        return fmt::format("{}", *static_cast<const double*>(field));
    case RDMA_RO_SETTING_ENUM:
        return info.values.names[*static_cast<const int*>(field)];
    }
    return {};
}

std::vector<std::string> split(const std::string& text, char separator) {
    std::vector<std::string> parts;
    std::istringstream stream(text);
    for (std::string part; std::getline(stream, part, separator);) {
        parts.push_back(part);
    }
    return parts;
}

// Reads the tables that begin "| Property | Default |". A row may list several properties, with a
// default for each or one for all. A row without a default only points to another page.
void read_defaults(const std::string& page, Defaults& defaults) {
    std::ifstream file(RDMA_RO_UNIT_DATA "/../../../docs/" + page);
    ASSERT_TRUE(file) << page;
    bool in_table = false;
    for (std::string line; std::getline(file, line);) {
        std::erase_if(line, [](char c) { return c == ' ' || c == '`'; });
        if (!in_table || !line.starts_with('|')) {
            in_table = line.starts_with("|Property|Default|");
            continue;
        }
        const std::vector<std::string> cells = split(line, '|');
        const std::vector<std::string> names = split(cells.at(1), ',');
        const std::vector<std::string> values = split(cells.at(2), ',');
        for (size_t i = 0; i < names.size() && !values.empty(); ++i) {
            defaults.emplace(names[i], values.at(values.size() == 1 ? 0 : i));
        }
    }
}

TEST(Settings, AreEachInTheDocsWithTheirDefault) {
    Defaults documented;
    read_defaults("device.md", documented);
    read_defaults("congestion.md", documented);
    for (const RdmaRoSettingInfo* info = rdma_ro_setting_table; info->name != nullptr; ++info) {
        SCOPED_TRACE(info->name);
        const auto [first, last] = documented.equal_range(info->name);
        EXPECT_TRUE(first != last) << "no table in the docs gives its default";
        for (auto row = first; row != last; ++row) {
            EXPECT_EQ(row->second, value_text(*info, rdma_ro_default_settings));
        }
    }
}

std::string text_of(std::string_view name, const Settings& settings) {
    for (const RdmaRoSettingInfo* info = rdma_ro_setting_table; info->name != nullptr; ++info) {
        if (info->name == name) {
            return value_text(*info, settings);
        }
    }
    return "no such setting";
}

// A row lists the names by position, so a value that is added to an enum alone shifts the last.
TEST(Settings, NameTheLastValueOfEachEnum) {
    const Settings last{.profile = RDMA_RO_PROFILE_FORCE_RO,
                        .link = {.drop = RDMA_RO_PACKET_CNP, .direction = RDMA_RO_DIRECTION_BOTH}};
    EXPECT_EQ(text_of("profile", last), "force-ro");
    EXPECT_EQ(text_of("link-drop", last), "cnp");
    EXPECT_EQ(text_of("link-direction", last), "both");
}

std::string refusal_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const std::invalid_argument& error) {
        return error.what();
    }
    return "accepted";
}

TEST(Settings, OutOfRangeMakeNoSimulatedNode) {
    const std::pair<Settings, const char*> cases[] = {
        {{.hold_us = 1, .granule = 4, .link = {.loss = 1}}, "accepted"},
        {{.hold_us = 1000'000, .granule = 128}, "accepted"},
        {{.hold_us = 0}, "'hold-us' must be from 1 to 1000000"},
        {{.hold_us = 1000'001}, "'hold-us' must be from 1 to 1000000"},
        {{.granule = 48}, "'granule' must be 4, 8, 16, 32, 64 or 128"},
        {{.congestion = {.gain_divisor = 0}}, "'cc-gain' must be from 1 to 1000000"},
        {{.link = {.loss = 1.5}}, "'link-loss' must be from 0 to 1"},
        {{.link = {.ecn = NAN}}, "'link-ecn' must be from 0 to 1"},
        {{.profile = static_cast<RdmaRoProfile>(3)}, "'profile' must be from 0 to 2"},
    };
    for (const auto& [settings, expected] : cases) {
        EXPECT_EQ(refusal_of([&] { Network().add_node(settings); }), expected);
    }
}

TEST(Settings, ChangeOnASimulatedNodeOnlyAsQemuAllows) {
    Network network;
    Node& node = network.add_node();
    const auto change = [&](const Settings& settings) {
        return refusal_of([&] { node.change_settings(settings); });
    };
    EXPECT_EQ(change({.link = {.queue_kib = 8}}), "accepted");
    EXPECT_EQ(change({.link = {.queue_kib = 7}}), "'link-queue-kib' must be from 8 to 32768");
    EXPECT_EQ(change({.hold_us = 5}), "'hold-us' is fixed at start-up");
}

} // namespace
} // namespace rdma_ro::sim
