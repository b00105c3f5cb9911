// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <filesystem>

namespace rdma_ro {

// A private copy of a folder, among the temporary files, for as long as it exists.
class FolderCopy {
public:
    // Throws if the folder is too large, and names the limits.
    explicit FolderCopy(const std::filesystem::path& folder);
    FolderCopy(FolderCopy&&) = delete;
    ~FolderCopy() { remove(); }

    std::filesystem::path path() const { return scratch_ / "folder"; }

private:
    void remove() const;

    std::filesystem::path scratch_;
};

} // namespace rdma_ro
