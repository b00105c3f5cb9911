// SPDX-License-Identifier: GPL-2.0-or-later
// The files that tests read, and folders for those that they write.
#pragma once

#include <filesystem>
#include <string>

namespace rdma_ro::test {

// A file of the checkout.
std::filesystem::path source_path(const std::string& relative);

// An empty folder, which is removed when the tests end.
std::filesystem::path new_folder(const std::string& name = "folder");

} // namespace rdma_ro::test
