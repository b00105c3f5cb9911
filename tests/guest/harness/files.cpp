// SPDX-License-Identifier: GPL-2.0-or-later
#include "files.h"

#include "common/system.h"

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

fs::path source_path(const std::string& relative) {
    return fs::path(RDMA_RO_SOURCE) / relative;
}

fs::path new_folder(const std::string& name) {
    static Scratch scratch;
    fs::path folder = scratch.next() / name;
    fs::create_directories(folder);
    return folder;
}

} // namespace rdma_ro::test
