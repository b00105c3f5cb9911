// SPDX-License-Identifier: GPL-2.0-or-later
// --kernel: the trees that it refuses, and one that it boots.
#include "harness/command.h"
#include "harness/text.h"

#include <regex>

namespace rdma_ro::test {
namespace {

namespace fs = std::filesystem;

const fs::path config = "include/config/auto.conf";

// The guest's usual kernel as a built tree, whose only module that a boot does not need is brd.
const fs::path& debian_tree() {
    static const fs::path tree = [] {
        fs::path folder = new_folder("linux,1");
        Program script({source_path("tools/build/debian-tree.sh"), folder, "guest", "brd"}, folder);
        EXPECT_EQ(script.wait(), 0) << script.error();
        return folder;
    }();
    return tree;
}

fs::path copy_of_tree(const std::string& name = "linux") {
    fs::path copy = new_folder(name);
    fs::copy(debian_tree(), copy, fs::copy_options::recursive);
    return copy;
}

fs::path tree_without(const fs::path& file) {
    fs::path tree = copy_of_tree();
    EXPECT_TRUE(fs::remove(tree / file));
    return tree;
}

fs::path tree_with_config(const char* pattern, const char* replacement) {
    fs::path tree = copy_of_tree();
    write_file(tree / config,
               std::regex_replace(read_file(tree / config), std::regex(pattern), replacement));
    return tree;
}

std::string refusal_of(const fs::path& tree, const Words& options = {}) {
    Words argv{command_path(), "shell", "--kernel", tree};
    argv.insert(argv.end(), options.begin(), options.end());
    Program program(argv, new_folder());
    program.close_input();
    EXPECT_EQ(program.wait(), 2) << program.error();
    return program.error();
}

TEST(OwnKernel, RefusesWhatIsNotABuiltTree) {
    EXPECT_TRUE(contains(refusal_of(""), "--kernel: it is empty"));
    EXPECT_TRUE(contains(refusal_of("no $such, tree"), "/no $such, tree is not a folder"));
    EXPECT_TRUE(contains(refusal_of(new_folder()), "is not a configured kernel tree"));
    EXPECT_TRUE(contains(refusal_of(copy_of_tree("a b")), "/a b, which has a space"));
    for (const fs::path& file : {config, {"arch/x86/boot/bzImage"}, {"Module.symvers"}}) {
        EXPECT_TRUE(contains(refusal_of(tree_without(file)), "Run 'make bzImage modules'"));
    }
    EXPECT_TRUE(contains(refusal_of(tree_without("drivers/block/brd.ko")), "drivers/block/brd.ko"));
}

TEST(OwnKernel, NamesTheOptionsInTheWay) {
    EXPECT_TRUE(contains(refusal_of(tree_with_config("CONFIG_(EROFS_FS|IPV6)=.\n", "")),
                         "needs: CONFIG_EROFS_FS CONFIG_IPV6\n"));
    EXPECT_TRUE(contains(refusal_of(tree_with_config("CONFIG_RDMA_RXE=m\n", ""), {"--rxe", "all"}),
                         "needs: CONFIG_RDMA_RXE\n"));
    EXPECT_TRUE(contains(refusal_of(tree_with_config("MODULE_SIG=y", "MODULE_SIG_FORCE=y")),
                         "with CONFIG_MODULE_SIG_FORCE"));
}

// With a cache of its own, so that the driver is built.
TEST(OwnKernel, BootsWithItsModulesIsRecordedAndFollowsTheTree) {
    const fs::path folder = new_folder(), tree = copy_of_tree("linux,2"), link = folder / "a b";
    fs::create_symlink(tree, link);
    const std::string cache = "RDMA_RO_CACHE=" + new_folder().string();
    const auto start = [&](Words arguments) {
        arguments.insert(arguments.begin(), {"env", cache, command_path()});
        return Program(arguments, folder);
    };
    const auto builds = [](const Program& program) {
        return bool(contains(program.error(), "Building the driver"));
    };

    Program run =
        start({"run", "--accel", accelerator(), "--out", ".", "--kernel", "a b", "--", "sh", "-c",
               "modprobe brd && ! modprobe dummy && ls /dev/ram0 /sys/class/infiniband"});
    Program before = start({"qemu-args", "--kernel", tree});
    ASSERT_EQ(run.wait(), 0) << run.error();
    ASSERT_EQ(before.wait(), 0) << before.error();
    EXPECT_EQ(run.output(), "/dev/ram0\n\n/sys/class/infiniband:\nrdma_ro0\n");
    EXPECT_NE(builds(run), builds(before)) << "one builds, and the other waits for it";

    fs::last_write_time(tree / "drivers/block/brd.ko", fs::file_time_type::clock::now());
    Program after = start({"qemu-args", "--kernel", tree});
    ASSERT_EQ(after.wait(), 0) << after.error();
    EXPECT_NE(after.output(), before.output());

    // A refusal shows which tree a replay wants, without another boot.
    fs::remove(link);
    Program replay = start({"replay", "."});
    EXPECT_EQ(replay.wait(), 2);
    EXPECT_TRUE(contains(replay.error(), link.string() + " is not a folder"));

    auto record = nlohmann::json::parse(read_file(folder / "record.json"));
    EXPECT_EQ(record.at("machine").erase("kernel"), 1U);
    write_file(folder / "record.json", record.dump());
    Program older = start({"replay", ".", "--kernel", "/another"});
    EXPECT_EQ(older.wait(), 2);
    EXPECT_TRUE(contains(older.error(), "/another is not a folder"));
}

} // namespace
} // namespace rdma_ro::test
