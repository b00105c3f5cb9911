// SPDX-License-Identifier: GPL-2.0-or-later
// What counts as a kernel's report, and what a rule covers.
#include "report/suppressions.h"

#include "harness/files.h"
#include "harness/text.h"
#include "job.h"

namespace rdma_ro::test {
namespace {

Suppressions rules(const std::string& text) {
    const std::filesystem::path file = new_folder() / "known";
    write_file(file, text);
    return Suppressions(file);
}

const std::string libc = "/usr/lib/x86_64-linux-gnu/libc.so.6";
const StackFrame copying{.function = "memcpy", .object = libc, .offset = 1};
const Finding in_a_loop{
    .frames = {
        {"ring::Reader::take", "/home/libcache/build/../src/ring.cpp", 88, "/home/libcache/app"},
        {"main", "/home/libcache/src/main.cpp", 7, "/home/libcache/app"},
        {.function = "__libc_start_main", .object = libc, .offset = 1},
        {.function = "_start", .object = "/home/libcache/app", .offset = 1}}};

TEST(Suppressions, TakeRulesAsPeopleWriteThem) {
    for (const char* rule :
         {"function:take", "function:take # torn is fine", "function:take()", "function:main",
          "function: Reader::take(char*, int) const", "function:\"take\"", "function:take.isra.0",
          "file:ring.cpp", "file:./src/ring.cpp", "file:../src/ring.cpp:88", "file:ring.cpp:88:12",
          "file:/home/libcache/src/ring.cpp", "file:src/", "file:src/*", "object:./app"}) {
        EXPECT_TRUE(rules(rule).suppresses(in_a_loop)) << rule;
    }
    for (const char* rule :
         {"function:tak", "file:ring.cpp:8", "file:other/ring.cpp", "kernel:take"}) {
        EXPECT_FALSE(rules(rule).suppresses(in_a_loop)) << rule;
    }
}

TEST(Suppressions, CountTheCLibraryOnlyWhereItDoesTheReading) {
    Suppressions known = rules("object:libc*\nfunction:__libc*");
    EXPECT_FALSE(known.suppresses(in_a_loop));
    Finding in_memcpy = in_a_loop;
    in_memcpy.frames.insert(in_memcpy.frames.begin(), copying);
    EXPECT_TRUE(known.suppresses(in_memcpy));
}

// The loads of one pwrite are in several functions of the kernel, and some in a module.
TEST(Suppressions, MatchOnBothSidesOfASystemCallWhichIsOneSite) {
    Finding copy = in_a_loop;
    copy.count = 2;
    copy.system_call = {.address_space = 1};
    copy.system_call_frame = 1;
    copy.frames.insert(copy.frames.begin(), {{.function = "rep_movs", .object = "kernel"},
                                             {.function = "pwrite", .object = libc, .offset = 1}});
    Finding checksum = copy;
    checksum.frames[0] = {.function = "crc32c", .object = "crc32c_intel"};
    const std::vector merged = merged_by_site({checksum, copy});
    ASSERT_EQ(merged.size(), 1U);
    EXPECT_EQ(merged[0].site().line, 88);
    EXPECT_EQ(merged[0].count, 2U);
    for (const char* rule : {"function:rep_movs", "function:pwrite", "file:ring.cpp:88"}) {
        EXPECT_TRUE(rules(rule).suppresses(copy)) << rule;
    }
    EXPECT_FALSE(rules("function:__libc*").suppresses(copy));
}

TEST(Suppressions, NameTheRulesThatMatchedNothing) {
    Suppressions known = rules("function:take\n\nfunction:gone\nfile:ring.cpp\n");
    EXPECT_TRUE(known.suppresses(in_a_loop));
    ASSERT_EQ(known.unmatched_rules().size(), 1U);
    EXPECT_TRUE(known.unmatched_rules()[0].ends_with("known:3: 'function:gone'"));
}

std::vector<KernelReport> reports_in(const std::string& console) {
    KernelReports reports;
    LineSplitter(std::bind_front(&KernelReports::add_line, &reports)).add(console);
    return reports.take();
}

TEST(KernelReports, AreKnownByTheirHeadlines) {
    for (const std::string line :
         {"WARNING: CPU: 0 PID: 1 at lib/refcount.c:28 refcount_warn_saturate+0xba/0x110",
          "WARNING: possible circular locking dependency detected",
          "BUG: KASAN: slab-use-after-free in take+0x1/0x2",
          "BUG kmalloc-64 (Tainted: G E): Poison overwritten",
          "INFO: trying to register non-static key.",
          "Out of memory: Killed process 80 (app) total-vm:1kB",
          "Memory cgroup out of memory: Killed process 80 (app) total-vm:1kB"}) {
        EXPECT_EQ(reports_in("[    2.000001] " + line + "\r\n").size(), 1U) << line;
        EXPECT_EQ(reports_in("[    2.000001][   T80] " + line + "\r\n").size(), 1U) << line;
        EXPECT_TRUE(reports_in(line + "\n").empty()) << "a program wrote that";
    }
    EXPECT_TRUE(reports_in("[    2.000001] nvme nvme0: WARNING: slow\n").empty());
}

TEST(KernelReports, ThatAPausedHostCanCauseFailNoRun) {
    GuestOutcome guest{.kernel_reports = reports_in(
                           "[ 30.0] watchdog: BUG: soft lockup - CPU#0 stuck for 28s! [dd:9]\n"
                           "[ 31.0] rcu: INFO: rcu_preempt self-detected stall on CPU\n"
                           "[ 32.0] INFO: task fio:9 blocked for more than 120 seconds.\n")};
    EXPECT_EQ(guest.kernel_reports.size(), 3U);
    EXPECT_EQ(guest.kernel_fault(), nullptr);
    guest.kernel_reports.push_back(reports_in("[ 33.0] BUG: scheduling while atomic\n").at(0));
    EXPECT_NE(guest.kernel_fault(), nullptr);
}

TEST(KernelReports, AreSuppressedByTheirOwnLinesAlone) {
    const std::vector<KernelReport> reports =
        reports_in(R"([    2.0] ------------[ cut here ]------------
[    2.0] refcount_t: underflow
[    2.1] WARNING: CPU: 0 PID: 1 at a.c:1 first+0x1/0x2
[    2.1] Modules linked in: nvme_rdma
[    2.1]  ? stale_word+0x1/0x2
[    2.1]  its_caller+0x1/0x2
[    2.2] ---[ end trace 0000000000000000 ]---
[    2.2] afterwards
[    3.0] BUG: second
[    3.0] an unrelated line
[    4.0] Out of memory: Killed process 80 (app)
[    4.0] another unrelated line
[    4.0]  </TASK>
)");
    ASSERT_EQ(reports.size(), 3U);
    for (const char* rule : {"kernel:underflow", "kernel:WARNING*first", "kernel:its_caller"}) {
        EXPECT_TRUE(rules(rule).suppresses(reports[0])) << rule;
        EXPECT_FALSE(rules(rule).suppresses(reports[1])) << rule;
    }
    Suppressions others =
        rules("kernel:nvme\nkernel:stale_word\nkernel:afterwards\nkernel:unrelated");
    for (const KernelReport& report : reports) {
        EXPECT_FALSE(others.suppresses(report)) << report.headline;
    }
}

TEST(KernelReports, AFloodCannotBeSuppressedWhole) {
    std::string console;
    for (int n = 0; n < 17'000; n++) {
        console += "[ " + std::to_string(n) + ".0] WARNING: " + std::string(1000, 'x') + "\n";
    }
    const std::vector<KernelReport> reports = reports_in(console);
    EXPECT_LT(reports.size(), 17'000U);
    EXPECT_TRUE(rules("kernel:*").suppresses(reports.front()));
    EXPECT_FALSE(rules("kernel:*").suppresses(reports.back()));
}

} // namespace
} // namespace rdma_ro::test
