// SPDX-License-Identifier: GPL-2.0-or-later
#include "root.h"

#include "modules.h"
#include "setup.h"

#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/wait.h>

#include <set>

namespace rdma_ro {

namespace fs = std::filesystem;

void enter_root() {
    mount_at("/proc", "proc");
    for (const fs::path& module : std::set<fs::path>(fs::directory_iterator("/modules"), {})) {
        load_module(module);
    }
    mount_at("/dev", "devtmpfs");
    mount_at("/image", "erofs", "ro", "/dev/vda");
    // --install and --kernel each add a disk. The files of a later disk hide those of an earlier
    // one.
    std::string images = "/image";
    for (const std::string disk : {"/vdb", "/vdc"}) {
        if (fs::exists("/dev" + disk)) {
            mount_at(disk, "erofs", "ro", "/dev" + disk);
            images.insert(0, disk + ":");
        }
    }
    mount_at("/changes", "tmpfs");
    fs::create_directory("/changes/upper");
    fs::create_directory("/changes/work");
    const std::string layers =
        "lowerdir=/stage:" + images + ",upperdir=/changes/upper,workdir=/changes/work";
    mount_at("/root", "overlay", layers.c_str());
    fs::current_path("/root");
    checked(mount(".", "/", nullptr, MS_MOVE, nullptr), "cannot move the root");
    checked(chroot("."), "chroot");
}

// QEMU runs with -no-reboot, so the reboot ends the guest.
void fork_from_init() {
    const pid_t child = checked(fork(), "fork");
    if (child != 0) {
        while (wait(nullptr) != child) {
        }
        reboot(RB_AUTOBOOT);
    }
}

} // namespace rdma_ro
