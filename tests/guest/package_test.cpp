// SPDX-License-Identifier: GPL-2.0-or-later
// What `make deb` made, on systems that have nothing else of ours. Slow, and needs Debian's mirror.
#include "harness/command.h"
#include "harness/demo_table.h"
#include "harness/text.h"
#include "machine.h"

#include <csignal>
#include <regex>

namespace rdma_ro::test {
namespace {

namespace fs = std::filesystem;

fs::path built(const std::string& name) {
    return command_path().parent_path() / name;
}

fs::path package(const std::string& name) {
    for (const fs::path& file : fs::directory_iterator(built("deb"))) {
        if (file.filename().native().starts_with(name + "_")) {
            return file;
        }
    }
    throw std::runtime_error("'make deb' left no " + name);
}

// Compiling in an emulated guest takes longer than a Program would wait.
std::string transcript_of(Words argv) {
    argv.insert(argv.begin(),
                {"sh", "-c", R"(timeout --foreground 1h "$@" 2>&1; echo "Status $?")", "sh"});
    Program program(argv, new_folder());
    program.close_input();
    const std::regex end("Status (\\d+)\n$");
    wait_until([&] {
        const std::string& text = program.output();
        return std::regex_search(text.end() - std::min<long>(text.size(), 16), text.end(), end);
    });
    EXPECT_TRUE(program.output().ends_with("Status 0\n")) << program.output();
    return program.output();
}

TEST(Packages, TheCommandWorksForAnOrdinaryUserOfAFreshHost) {
    const std::string transcript =
        transcript_of({source_path("tests/guest/scripts/fresh-host"), package("rdma-ro")});
    EXPECT_TRUE(shows_the_bug_and_its_fixes(transcript));
    EXPECT_TRUE(contains(transcript, "Hello, world!"));
}

TEST(Packages, TheCommandHasNoFileThatQemusPackagesCouldHave) {
    const std::string files = transcript_of(
        {"sh", "-c", R"(dpkg-deb --contents "$0" | awk '!/^d/ && $6 !~ /\/rdma-ro($|[\/.])/')",
         package("rdma-ro")});
    EXPECT_EQ(files, "Status 0\n");
}

TEST(Packages, TheProviderRefusesAnotherReleaseOfRdmaCore) {
    const auto fits = [](const std::string& version) {
        const fs::path database = new_folder();
        const auto installed = [](const std::string& name, const std::string& number) {
            return "Package: " + name + "\nVersion: " + number +
                   "\nStatus: install ok installed\nArchitecture: amd64\n\n";
        };
        write_file(database / "status",
                   installed("libc6", "99") + installed("libibverbs1", version));
        write_file(database / "control", "Source: probe\n");
        return Program(
                   {"sh", "-c",
                    R"sh(dpkg-checkbuilddeps -I --admindir=. -d "$(dpkg-deb -f "$0" Depends)" control)sh",
                    package("rdma-ro-provider")},
                   database)
                   .wait() == 0;
    };
    EXPECT_TRUE(fits("56.1-1"));
    EXPECT_TRUE(fits("56.1-1+deb13u1"));
    EXPECT_FALSE(fits("56.0-1"));
    EXPECT_FALSE(fits("56.2-1"));
    EXPECT_FALSE(fits("57.0-1"));
}

TEST(Packages, TheDriverAndTheProviderWorkInAPlainGuest) {
    const std::string made = transcript_of({"sh", "-c", R"sh(folder=$("$0") && echo "[$folder]")sh",
                                            source_path("packaging/plain-root.sh")});
    std::smatch match;
    ASSERT_TRUE(std::regex_search(made, match, std::regex("\\[(.*)\\]\nStatus"))) << made;
    const fs::path plain = match.str(1);

    const fs::path share = new_folder();
    fs::copy(package("rdma-ro-dkms"), share);
    fs::copy(package("rdma-ro-provider"), share);
    fs::copy(source_path("tests/guest/scripts/plain-guest"), share);
    // clang-format off
    const std::string console = transcript_of({
        built("runtime/qemu-system-x86_64"), "-L", built("runtime/firmware"),
        "-machine", "q35", "-accel", accelerator(), "-cpu", "max,la57=off,erms=off,fsrm=off",
        "-smp", "2", "-m", "2G",
        "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
        "-kernel", plain / "vmlinuz", "-initrd", plain / "initrd.img",
        "-append", "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off nosoftlockup "
                   "systemd.mount-extra=share:/mnt:9p "
                   "systemd.run=/mnt/plain-guest systemd.run_success_action=poweroff "
                   "systemd.run_failure_action=poweroff systemd.default_timeout_start_sec=1h",
        "-drive", "if=virtio,format=raw,snapshot=on,file=" + qemu_escaped((plain / "root.ext4").native()),
        "-virtfs", "local,mount_tag=share,security_model=none,path=" + qemu_escaped(share.native()),
        "-device", "pcie-root-port,id=port0,chassis=1",
        "-device", "rdma-ro,bus=port0,profile=force-ro"});
    // clang-format on
    EXPECT_TRUE(contains(console, "x86_64: installed"));
    EXPECT_TRUE(contains(console, "updates/dkms/rdma_ro.ko"));
    EXPECT_TRUE(contains(console, "PORT_ACTIVE"));
    EXPECT_TRUE(contains(console, "ping data: rdma-ping-9:"));
    EXPECT_TRUE(std::regex_search(console, std::regex("relaxed_tlps [1-9]"))) << console;
    EXPECT_TRUE(contains(console, "Removed without a trace"));
}

TEST(Cache, TwoRunsShareAnImageThatAKilledOneBegan) {
    const fs::path cache = new_folder();
    const Words run{"env",          "RDMA_RO_CACHE=" + cache.native(),
                    command_path(), "run",
                    "--install",    "hello",
                    "--",           "hello"};
    const auto holds = [&](const char* part) {
        return std::ranges::any_of(fs::directory_iterator(cache), [&](const fs::path& entry) {
            return entry.extension().empty() && fs::exists(entry / part);
        });
    };
    Program killed(run, new_folder());
    const Watch poll = Watch::every(std::chrono::milliseconds(20), [] {});
    ASSERT_TRUE(wait_until([&] { return holds("apt/sources.list"); }, std::chrono::minutes(10)));
    kill(-killed.pid(), SIGKILL);
    killed.wait();
    ASSERT_FALSE(holds("complete"));

    Program first(run, new_folder()), second(run, new_folder());
    for (Program* program : {&first, &second}) {
        EXPECT_EQ(program->wait(), 0) << program->error();
        EXPECT_EQ(program->output(), "Hello, world!\n");
    }
    EXPECT_NE(bool(contains(first.error(), "Adding")), bool(contains(second.error(), "Adding")));
}

} // namespace
} // namespace rdma_ro::test
