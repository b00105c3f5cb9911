// SPDX-License-Identifier: GPL-2.0-or-later
#include "environment.h"

#include "host.h"

namespace rdma_ro::test {

namespace fs = std::filesystem;

fs::path command_path() {
    return RDMA_RO_COMMAND;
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

uint64_t from_environment(const char* name, uint64_t usual) {
    const char* text = getenv(name);
    return text != nullptr ? std::stoul(text) : usual;
}

} // namespace rdma_ro::test
