// SPDX-License-Identifier: GPL-2.0-or-later
// The folder of --out changes no file but its own.
#include "out_folder.h"

#include "harness/files.h"
#include "harness/text.h"

namespace rdma_ro::test {
namespace {

namespace fs = std::filesystem;

struct Out : testing::Test {
    OutFolder open() const {
        return {folder, {share}, [](const fs::path&) { return Words{}; }};
    }

    static void put(OutFolder& out, const std::string& name, const std::string& content) {
        out.start(name);
        out.append(name, content);
    }

    void run(const std::string& content) const {
        OutFolder out = open();
        put(out, "log", content);
        out.finish();
    }

    std::string refusal() const {
        try {
            open();
        } catch (const std::runtime_error& error) {
            return error.what();
        }
        return "";
    }

    fs::path share = new_folder();
    fs::path folder = share / "out";
};

TEST_F(Out, ReplacesAllThatAnEarlierRunWroteEvenIfThatWasKilled) {
    {
        OutFolder killed = open();
        put(killed, "log", "first");
        put(killed, "capture", "frames");
    }
    run("second");
    run("third");
    EXPECT_EQ(read_file(folder / "log"), "third");
    EXPECT_FALSE(fs::exists(folder / "capture"));
    EXPECT_FALSE(fs::exists(folder / "rdma-ro.log"));
}

TEST_F(Out, KeepsAFileThatTheUserHasChangedSince) {
    run("ours");
    write_file(folder / "log", "mine");
    run("second");
    run("third");
    EXPECT_EQ(read_file(folder / "log"), "mine");
    EXPECT_EQ(read_file(folder / "rdma-ro.log"), "third");

    write_file(folder / "rdma-ro.log", "mine too");
    EXPECT_THROW(run("fourth"), std::runtime_error);
    EXPECT_EQ(read_file(folder / "rdma-ro.log"), "mine too");
}

TEST_F(Out, GivesUpAFileThatACommandWritesTo) {
    {
        OutFolder out = open();
        out.start("log");
        write_file(folder / "log", "the command's");
        out.append("log", "ours");
        out.start("log");
        out.finish();
        EXPECT_EQ(out.take_remarks().size(), 1U);
    }
    run("next");
    EXPECT_EQ(read_file(folder / "log"), "the command's");
}

TEST_F(Out, PutsBackWhatACommandRemoved) {
    OutFolder out = open();
    put(out, "log", "before, ");
    fs::remove_all(folder);
    out.append("log", "after");
    out.finish();
    EXPECT_EQ(read_file(folder / "log"), "before, after");
}

TEST_F(Out, TakesOneRunAtATime) {
    OutFolder first = open();
    put(first, "log", "first");
    EXPECT_TRUE(contains(refusal(), "another run is writing"));
    EXPECT_EQ(read_file(folder / "log"), "first");
}

TEST_F(Out, FollowsNoLinkOutOfTheShare) {
    const fs::path outside = new_folder();
    fs::create_directory_symlink(outside, share / "link");
    fs::create_directory_symlink(share / "link", outside.parent_path() / "users-link");
    fs::create_directory_symlink("../absent", share / "dangling");
    for (const fs::path& path : {share / "link", share / "link/deeper", share / "dangling",
                                 outside.parent_path() / "users-link"}) {
        folder = path;
        EXPECT_TRUE(contains(refusal(), "leads through a link"));
    }
    EXPECT_TRUE(fs::is_empty(outside));
}

TEST_F(Out, FollowsLinksThatNoGuestCanHaveAimedElsewhere) {
    fs::create_directory(share / "real");
    fs::create_directory_symlink("real", share / "out");
    folder = new_folder() / "users-link";
    fs::create_directory_symlink(share / "out", folder);
    run("ours");
    EXPECT_EQ(read_file(share / "real/log"), "ours");
}

} // namespace
} // namespace rdma_ro::test
