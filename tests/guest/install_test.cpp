// SPDX-License-Identifier: GPL-2.0-or-later
#include "harness/command.h"
#include "harness/demo_table.h"
#include "harness/text.h"

#include <regex>
#include <set>

namespace rdma_ro::test {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

std::string output_of(const Words& argv) {
    Program program(argv, new_folder());
    EXPECT_EQ(program.wait(), 0) << program.error();
    return program.output();
}

// The first group of each match.
Names all_of(const std::string& pattern, const std::string& text) {
    const std::regex expression(pattern);
    return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

Words make(const char* target, const fs::path& destination, const std::string& prefix) {
    return {"make", "--directory=" + source_path("").native(), "--assume-old=all",
            target, "DESTDIR=" + destination.native(),         "PREFIX=" + prefix};
}

// One copy for all tests. It is moved from where it was installed, as a package's files are.
const fs::path& prefix() {
    static const fs::path moved = [] {
        const fs::path destination = new_folder("a destination");
        const std::string name = "it's $(my) \"prefix\", *";
        output_of(make("install", destination, "/" + name));
        fs::path folder = new_folder() / name;
        fs::rename(destination / name, folder);
        return folder;
    }();
    return moved;
}

fs::path installed_command() {
    return prefix() / "bin/rdma-ro";
}

Names subcommands() {
    return all_of("\n  ([a-z][a-z-]*)  ", output_of({installed_command(), "--help"}));
}

Names options_of(const std::string& subcommand) {
    return all_of("\n  (?:-h,)?(--[a-z0-9-]+)",
                  output_of({installed_command(), subcommand, "--help"}));
}

// What Tab offers at the end of the words.
Names completions(const Words& words) {
    Words argv{"bash", "-c", R"(. "$0"
        compopt() { echo "$2"; }
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        read -r _ _ function _ < <(complete -p rdma-ro)
        "$function" "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        printf '%s\n' "${COMPREPLY[@]}")",
               prefix() / "share/bash-completion/completions/rdma-ro", installed_command()};
    argv.insert(argv.end(), words.begin(), words.end());
    return all_of("(.+)", output_of(argv));
}

TEST(Install, RunsTwoDemosAtOnceWithoutTheCache) {
    const fs::path cache = new_folder();
    const Words demo{
        "env",        "RDMA_RO_CACHE=" + cache.native(), installed_command(), "demo", "--accel",
        accelerator()};
    const fs::path folder = new_folder();
    Program first(demo, folder), second(demo, folder);
    for (Program* program : {&first, &second}) {
        EXPECT_EQ(program->wait(), 0);
        EXPECT_TRUE(shows_the_bug_and_its_fixes(program->output())) << program->error();
    }
    EXPECT_TRUE(fs::is_empty(cache));
}

TEST(Install, IsWholeByItselfAndReadableByAll) {
    for (const fs::path& file : fs::recursive_directory_iterator(prefix())) {
        EXPECT_TRUE(fs::canonical(file).native().starts_with(prefix().native())) << file;
        EXPECT_NE(fs::status(file).permissions() & fs::perms::others_read, fs::perms::none) << file;
    }
    // So the system's QEMU is neither replaced nor hidden.
    EXPECT_EQ(output_of({"ls", prefix() / "bin"}), "rdma-ro\n");
}

TEST(Install, TheManualHasEveryCommandAndOption) {
    const std::string manual = std::regex_replace(read_file(prefix() / "share/man/man1/rdma-ro.1"),
                                                  std::regex(R"(\\f.|\\&|\\)"), "");
    ASSERT_TRUE(subcommands().contains("run"));
    for (const std::string& subcommand : subcommands()) {
        EXPECT_TRUE(contains(manual, ".B " + subcommand + "\n"));
        // The line of an option, that of its meaning, and that of its commands.
        Names listed = all_of("\n(--[a-z0-9-]+) .*\n[A-Z].*\nFor.* " + subcommand + "[,.]", manual);
        listed.insert("--help");
        EXPECT_EQ(listed, options_of(subcommand)) << subcommand;
    }
    EXPECT_TRUE(contains(manual, "--seed N\nChooses the reorderings (default: 1).\n"));
}

TEST(Install, CompletesEveryCommandAndOption) {
    Names first_words = subcommands();
    for (const std::string& subcommand : first_words) {
        EXPECT_EQ(completions({subcommand, "--"}), options_of(subcommand)) << subcommand;
    }
    first_words.insert({"--help", "--version"});
    EXPECT_EQ(completions({""}), first_words);
}

TEST(Install, CompletesValues) {
    EXPECT_EQ(completions({"run", "--profile", ""}), (Names{"strict", "relaxed", "force-ro"}));
    EXPECT_EQ(completions({"run", "--accel", "=", "t"}), Names{"tcg"});
    EXPECT_EQ(completions({"run", "--accel", "="}), (Names{"auto", "kvm", "tcg"}));
    EXPECT_EQ(completions({"run", "--no-detect", "--pc"}), Names{"--pcap"});
    EXPECT_EQ(completions({"run", "--seed", ""}), Names{});
    EXPECT_EQ(completions({"run", "--out", ""}), Names{"dirnames"});
    EXPECT_EQ(completions({"replay", ""}), Names{"dirnames"});
    EXPECT_EQ(completions({"run", "--", "./app", "--pc"}), Names{"default"});
}

TEST(Install, IsUndoneByUninstall) {
    const fs::path copy = new_folder() / "copy";
    fs::copy(prefix(), copy, fs::copy_options::recursive | fs::copy_options::create_hard_links);
    write_file(copy / "bin/other", "");
    output_of(make("uninstall", "", copy));
    EXPECT_EQ(output_of({"find", copy, "!", "-type", "d", "-o", "-name", "rdma-ro*"}),
              (copy / "bin/other").native() + "\n");
}

TEST(Install, LeavesAloneAFolderOfItsNameThatIsNotItsOwn) {
    const fs::path destination = new_folder();
    fs::create_directories(destination / "lib/rdma-ro/work");
    for (const char* target : {"install", "uninstall"}) {
        Program program(make(target, destination, "/"), destination);
        EXPECT_NE(program.wait(), 0);
        EXPECT_TRUE(contains(program.error(), "is not an installed rdma-ro"));
        EXPECT_TRUE(fs::exists(destination / "lib/rdma-ro/work"));
    }
}

} // namespace
} // namespace rdma_ro::test
