// SPDX-License-Identifier: GPL-2.0-or-later
#include "setpci.h"

#include <filesystem>
#include <glib.h>

namespace {

constexpr auto device_control = "CAP_EXP+8.w";
constexpr unsigned enable_relaxed_ordering = 1 << 4;

// Such as 0000:01:00.0.
std::string pci_slot(const verbs::Device& device) {
    const auto link = std::filesystem::path(device.get()->device->ibdev_path) / "device";
    if (!exists(link / "config")) {
        verbs::fail("{} is not a PCI device", device.name());
    }
    return canonical(link).filename();
}

std::string setpci(const std::string& slot, const std::string& operation) {
    const char* arguments[] = {"setpci", "-s", slot.c_str(), operation.c_str(), nullptr};
    g_autofree char* output = nullptr;
    g_autoptr(GError) error = nullptr;
    int status = 0;
    if (!g_spawn_sync(nullptr, const_cast<char**>(arguments), nullptr, G_SPAWN_SEARCH_PATH, nullptr,
                      nullptr, &output, nullptr, &status, &error) ||
        !g_spawn_check_wait_status(status, &error)) {
        verbs::fail("setpci -s {} {}: {}", slot, operation, error->message);
    }
    return output;
}

bool read_bit(const std::string& slot) {
    return (std::stoul(setpci(slot, device_control), nullptr, 16) & enable_relaxed_ordering) != 0;
}

void write_bit(const std::string& slot, bool value) {
    setpci(slot, fmt::format("{}={:x}:{:x}", device_control, value ? enable_relaxed_ordering : 0,
                             enable_relaxed_ordering));
}

} // namespace

RelaxedOrderingOff::RelaxedOrderingOff(const verbs::Device& device)
    : slot_(pci_slot(device)), was_enabled_(read_bit(slot_)) {
    // Block Ctrl-C and its like until the bit is restored, or they would leave it clear.
    sigset_t stops;
    sigemptyset(&stops);
    for (const int stop : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
        sigaddset(&stops, stop);
    }
    pthread_sigmask(SIG_BLOCK, &stops, &old_signals_);
    write_bit(slot_, false);
}

RelaxedOrderingOff::~RelaxedOrderingOff() {
    try {
        write_bit(slot_, was_enabled_);
    } catch (const std::exception& error) {
        g_printerr("Enable Relaxed Ordering is still clear: %s\n", error.what());
    }
    pthread_sigmask(SIG_SETMASK, &old_signals_, nullptr);
}
