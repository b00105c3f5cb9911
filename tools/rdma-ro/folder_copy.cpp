// SPDX-License-Identifier: GPL-2.0-or-later
#include "folder_copy.h"

#include "common/system.h"

#include <fmt/core.h>
#include <sys/stat.h>

namespace rdma_ro {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_files = 100'000;
constexpr uintmax_t most_bytes = uintmax_t{2} << 30;

// A folder is listed before its contents. Files that we cannot read are left out, since a guest
// could not read them either.
std::vector<fs::directory_entry> entries_of(const fs::path& folder) {
    std::vector<fs::directory_entry> entries;
    uintmax_t bytes = 0;
    for (const fs::directory_entry& entry :
         fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
        if (entry.is_symlink() || access(entry.path().c_str(), R_OK) == 0) {
            bytes += !entry.is_symlink() && entry.is_regular_file() ? entry.file_size() : 0;
            entries.push_back(entry);
        }
        if (entries.size() > most_files || bytes > most_bytes) {
            throw std::runtime_error(
                fmt::format("the folder is too large to copy: it has over {} files or {} GiB",
                            most_files, most_bytes >> 30));
        }
    }
    return entries;
}

// Files keep their times, or make would build everything again.
void copy_entry(const fs::directory_entry& entry, const fs::path& to) {
    if (entry.is_symlink()) {
        fs::copy_symlink(entry, to);
    } else if (entry.is_directory()) {
        fs::create_directory(to);
    } else if (entry.is_regular_file()) {
        fs::copy_file(entry, to);
        fs::last_write_time(to, entry.last_write_time());
    } else if (entry.is_fifo()) {
        checked(mkfifo(to.c_str(), 0666), to);
    }
}

} // namespace

// The files are listed before the copy is created, since the copy may lie inside the folder.
FolderCopy::FolderCopy(const fs::path& folder) {
    const std::vector<fs::directory_entry> entries = entries_of(folder);
    GError* error = nullptr;
    scratch_ = take_string(g_dir_make_tmp("rdma-ro-XXXXXX", &error));
    throw_if(error);
    try {
        fs::create_directory(path());
        for (const fs::directory_entry& entry : entries) {
            copy_entry(entry, path() / entry.path().lexically_relative(folder));
        }
    } catch (...) {
        remove();
        throw;
    }
}

void FolderCopy::remove() const {
    std::error_code ignored;
    fs::remove_all(scratch_, ignored);
}

} // namespace rdma_ro
