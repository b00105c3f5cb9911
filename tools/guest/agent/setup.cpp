// SPDX-License-Identifier: GPL-2.0-or-later
#include "setup.h"

#include "common/boot_settings.h"

#include <sys/mount.h>
#include <sys/resource.h>

#include <chrono>
#include <thread>

namespace rdma_ro {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

void set_limit(int resource, rlim_t value) {
    const rlimit limit{value, value};
    checked(setrlimit(resource, &limit), "setrlimit");
}

void enter_folder() {
    const auto folder = setting(folder_setting);
    if (folder) {
        // Nothing is cached, so the host and the other guest see each write at once.
        mount_at(*folder, "9p", "trans=virtio,version=9p2000.L,msize=512000", folder_tag);
    }
    fs::current_path(folder.value_or("/root"));
}

} // namespace

std::optional<std::string> setting(std::string_view name) {
    const auto path =
        fs::path("/sys/firmware/qemu_fw_cfg/by_name") / settings_prefix / name / "raw";
    return fs::exists(path) ? std::optional(read_file(path)) : std::nullopt;
}

void mount_at(const fs::path& path, const char* type, const char* options,
              std::string_view source) {
    fs::create_directories(path);
    checked(mount(std::string(source).c_str(), path.c_str(), type, 0, options),
            "cannot mount " + path.string());
}

void mount_file_systems() {
    mount_at("/proc", "proc");
    mount_at("/sys", "sysfs");
    mount_at("/sys/kernel/config", "configfs");
    mount_at("/sys/kernel/debug", "debugfs");
    mount_at("/dev", "devtmpfs");
    mount_at("/dev/pts", "devpts", "gid=5,mode=620");
    mount_at("/dev/shm", "tmpfs");
    mount_at("/run", "tmpfs", "mode=755");
    mount_at("/tmp", "tmpfs");
    fs::create_symlink("/proc/self/fd", "/dev/fd");
    fs::create_symlink("fd/0", "/dev/stdin");
    fs::create_symlink("fd/1", "/dev/stdout");
    fs::create_symlink("fd/2", "/dev/stderr");
}

void prepare_for_commands() {
    set_limit(RLIMIT_MEMLOCK, RLIM_INFINITY);
    set_limit(RLIMIT_NOFILE, 65536);
    clearenv();
    setenv("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", 1);
    setenv("HOME", "/root", 1);
    setenv("USER", "root", 1);
    setenv("LANG", "C.UTF-8", 1);
    enter_folder();
}

void run_program(const Words& argv) {
    int status = 0;
    GError* error = nullptr;
    g_spawn_sync(nullptr, c_array(argv).data(), nullptr, G_SPAWN_SEARCH_PATH, nullptr, nullptr,
                 nullptr, nullptr, &status, &error);
    throw_if(error);
    if (status != 0) {
        throw std::runtime_error(take_string(g_strjoinv(" ", c_array(argv).data())) + " failed");
    }
}

void await_kernel(const std::string& what, const std::function<bool()>& done) {
    const auto deadline = std::chrono::steady_clock::now() + 30s;
    while (!done()) {
        if (std::chrono::steady_clock::now() > deadline) {
            throw std::runtime_error("gave up waiting for " + what);
        }
        std::this_thread::sleep_for(5ms);
    }
}

} // namespace rdma_ro
