// SPDX-License-Identifier: GPL-2.0-or-later
#include "host.h"

#include "common/system.h"
#include "status.h"

#include <cpuid.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <map>

namespace rdma_ro {
namespace {

namespace fs = std::filesystem;

bool has_cpu_feature(unsigned leaf, unsigned ecx_bit) {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return __get_cpuid(leaf, &eax, &ebx, &ecx, &edx) != 0 && (ecx >> ecx_bit & 1) != 0;
}

// Some cloud machines have /dev/kvm but no VT-x or AMD-V. That KVM is meant for specially built
// guest kernels. A stock kernel is unusably slow there.
bool kvm_works() {
    const bool has_vmx = has_cpu_feature(1, 5);
    const bool has_svm = has_cpu_feature(0x80000001, 2);
    return (has_vmx || has_svm) && Fd(open("/dev/kvm", O_RDWR | O_CLOEXEC)).get() >= 0;
}

struct ClockReading {
    uint64_t ticks;
    std::chrono::steady_clock::time_point time;
};

// The best of a few readings, since the host may stall us in the middle of one.
ClockReading read_both_clocks() {
    ClockReading best{};
    uint64_t least_gap = UINT64_MAX;
    for (int n = 0; n < 16; ++n) {
        const ClockReading moment{__builtin_ia32_rdtsc(), std::chrono::steady_clock::now()};
        if (const uint64_t gap = __builtin_ia32_rdtsc() - moment.ticks; gap < least_gap) {
            least_gap = gap;
            best = moment;
        }
    }
    return best;
}

// Runs a script of the runtime, which prints the path of what it has made or found in the cache.
fs::path run_cache_script(const Words& argv, const char* refusal, const char* failure) {
    char* output = nullptr;
    int wait_status = 0;
    GError* error = nullptr;
    pid_t parent = getpid();
    const auto tie = [](gpointer pid) { die_with_parent(*static_cast<pid_t*>(pid), SIGTERM); };
    g_spawn_sync(nullptr, c_array(argv).data(), nullptr, G_SPAWN_DEFAULT, tie, &parent, &output,
                 nullptr, &wait_status, &error);
    throw_if(error);
    const std::string line = take_string(output);
    if (shell_status(wait_status) == static_cast<int>(Status::wrong_usage)) {
        throw UsageError(refusal);
    }
    if (wait_status != 0) {
        throw std::runtime_error(failure);
    }
    return line.substr(0, line.size() - 1);
}

} // namespace

fs::path runtime_beside(const fs::path& executable) {
    const fs::path runtime = fs::canonical(executable).parent_path() / "runtime";
    for (const char* part :
         {"qemu-system-x86_64", "firmware", "kernel", "initramfs", "root.erofs"}) {
        if (!fs::exists(runtime / part)) {
            throw std::runtime_error(
                fmt::format("{} is missing; 'make' builds it", (runtime / part).native()));
        }
    }
    return runtime;
}

uint64_t tsc_mhz() {
    const ClockReading start = read_both_clocks();
    g_usleep(2000);
    const ClockReading end = read_both_clocks();
    return (end.ticks - start.ticks) * 1000 /
           ((end.time - start.time) / std::chrono::nanoseconds(1));
}

std::string choose_accelerator(const std::string& wanted) {
    if (wanted != "tcg" && kvm_works()) {
        return "kvm";
    }
    if (wanted == "kvm") {
        throw std::runtime_error("KVM needs a CPU with VT-x or AMD-V, and access to /dev/kvm");
    }
    return "tcg";
}

fs::path package_image(const fs::path& runtime, const Words& packages) {
    Words argv{runtime / "add-packages"};
    argv.insert(argv.end(), packages.begin(), packages.end());
    return run_cache_script(argv, "--install: apt cannot supply those packages for Debian 13",
                            "--install: adding the packages failed");
}

fs::path kernel_files(const Machine& machine) {
    Words argv{machine.runtime / "own-kernel", machine.runtime, machine.kernel_tree};
    if (!machine.rxe.empty()) {
        argv.emplace_back("RDMA_RXE");
    }
    fs::path folder = run_cache_script(argv, "--kernel: that tree cannot be used",
                                       "--kernel: preparing the kernel failed");
    // Once the tree is built again, another run removes this folder unless it is locked.
    static std::map<fs::path, Fd> locks;
    const Fd& lock = locks[folder] =
        Fd(checked(open(folder.c_str(), O_RDONLY | O_CLOEXEC), folder));
    checked(flock(lock.get(), LOCK_SH), folder);
    return folder;
}

bool hides_guest_system(const fs::path& folder) {
    constexpr std::array needed{"/dev",
                                "/etc",
                                "/proc",
                                "/run",
                                "/sys",
                                "/usr/bin",
                                "/usr/sbin",
                                "/usr/lib64",
                                "/usr/lib/modules",
                                "/usr/lib/x86_64-linux-gnu"};
    const bool is_kernel_state = is_within(folder, "/proc") || is_within(folder, "/sys") ||
                                 (is_within(folder, "/dev") && !is_within(folder, "/dev/shm"));
    return is_kernel_state ||
           std::ranges::any_of(needed, [&](const char* path) { return is_within(path, folder); });
}

} // namespace rdma_ro
