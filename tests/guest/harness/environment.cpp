// SPDX-License-Identifier: GPL-2.0-or-later
#include "environment.h"

#include "common/system.h"
#include "host.h"

namespace rdma_ro::test {
namespace {

namespace fs = std::filesystem;

class Scratch {
public:
    Scratch() {
        GError* error = nullptr;
        const std::string path = take_string(g_dir_make_tmp("rdma-ro-test-XXXXXX", &error));
        throw_if(error);
        root_ = fs::canonical(path);
    }

    ~Scratch() {
        std::error_code ignored;
        fs::remove_all(root_, ignored);
    }

    fs::path next() { return root_ / std::to_string(count_++); }

private:
    fs::path root_;
    int count_ = 0;
};

} // namespace

fs::path command_path() {
    return RDMA_RO_COMMAND;
}

fs::path source_path(const std::string& relative) {
    return fs::path(RDMA_RO_SOURCE) / relative;
}

fs::path guest_program(const std::string& name) {
    return command_path().parent_path() / "guest/meson/tests/guest/programs" / name;
}

fs::path example_program(const std::string& name) {
    return command_path().parent_path() / "guest/meson/userspace/examples" / name;
}

std::string accelerator() {
    const char* wanted = getenv("RDMA_RO_TEST_ACCEL");
    return choose_accelerator(wanted != nullptr ? wanted : "tcg");
}

fs::path kernel_tree() {
    const char* tree = getenv("RDMA_RO_TEST_KERNEL");
    return tree != nullptr && *tree != 0 ? fs::absolute(tree) : fs::path();
}

fs::path new_folder(const std::string& name) {
    static Scratch scratch;
    fs::path folder = scratch.next() / name;
    fs::create_directories(folder);
    return folder;
}

} // namespace rdma_ro::test
