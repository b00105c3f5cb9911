// SPDX-License-Identifier: GPL-2.0-or-later
// Finding the process that a load came from.
#include "report/symbolizer.h"

#include "common/channel.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <set>

namespace rdma_ro::test {
namespace {

struct ScriptedGuest : GuestQueries {
    void map(uint64_t pid, uint64_t address, const std::string& path) {
        records += std::string(encode(MappingRecord{pid, address, 0x1000, 0})) + path + '\0';
    }
    std::string mappings() override { return records; }
    std::string output_of(const Words& argv) override {
        fetched.insert(argv.back());
        return "";
    }

    std::string records;
    std::set<std::string> fetched;
};

// Or a suppressed site would be reported, at a place in some other library.
TEST(Symbolizer, IsNotMisledByAProcessWhoseLibrariesLieAtTheSameAddresses) {
    ScriptedGuest guest;
    guest.map(1, 0x5000, "/app");
    guest.map(1, 0x7000, "/libc.so.6");
    guest.map(2, 0x7000, "/libnl.so.200");
    guest.map(2, 0x8000, "/libibverbs.so.1");
    guest.map(2, 0x9000, "/ld.so");
    Finding finding{.load = {.address_space = 1,
                             .pc = 0x7010,
                             .registers = std::vector<uint64_t>(16),
                             .stack = "1050000000000000"
                                      "1080000000000000"
                                      "1090000000000000"}};
    Symbolizer(guest).symbolize(finding);
    EXPECT_EQ(guest.fetched, (std::set<std::string>{"/app", "/libc.so.6"}));
}

TEST(Symbolizer, GoesOnFromTheKernelIntoTheProcessThatMadeTheSystemCall) {
    ScriptedGuest guest;
    guest.map(1, 0x5000, "/app");
    Finding finding = R"({
        "kind": "held", "told_by": "word", "count": 1, "time": 2,
        "write": {"operation": "write"}, "overtaker": null, "timeline": [],
        "load": {"address_space": 0, "pc": 64, "caller": 0, "address": 8, "loaded": "00",
                 "expected": "01", "registers": [], "stack": "",
                 "user": {"address_space": 1, "pc": 20496, "stack": "",
                          "registers": [0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]}}})"_json;
    Symbolizer(guest).symbolize(finding);
    ASSERT_EQ(finding.frames.size(), 2U);
    EXPECT_EQ(finding.frames[0].object, "kernel");
    EXPECT_EQ(finding.site().offset, 0x5010U);
    EXPECT_TRUE(guest.fetched.contains("/app"));
}

} // namespace
} // namespace rdma_ro::test
