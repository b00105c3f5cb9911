// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/system.h"
#include "fingerprint.h"

#include <sys/stat.h>

#include <functional>
#include <map>

namespace rdma_ro {

// A folder that we write to, and so may the user and the guests. No file in it is changed or
// removed unless we wrote it and it is still as we left it. A list in the folder, .rdma-ro, carries
// that knowledge to the next run, and its lock keeps other runs out.
class OutFolder {
public:
    // What is put before a name that another's file has.
    static constexpr std::string_view spare_prefix = "rdma-ro.";

    using Paths = std::vector<std::filesystem::path>;
    // For a folder with no list: the names in it that are known to be ours all the same.
    using Unlisted = std::function<Words(const std::filesystem::path& folder)>;

    // Makes the folder, and removes the files of an earlier run. Links in the shared folders may be
    // a guest's, and are not followed out of them. Everything here throws std::runtime_error.
    OutFolder(const std::filesystem::path& path, Paths shared, const Unlisted& unlisted);

    // Makes the file, or empties it.
    void start(const std::string& name);
    // Whether another has written to it. It is theirs then, and we go on in a new one.
    bool was_taken(const std::string& name) const { return !files_.at(name).is_untouched(); }
    void append(const std::string& name, std::string_view bytes);
    // Puts back the files that a command has removed, and notes and returns what each holds.
    Fingerprints finish();

    // One for each file that got another name since the last call.
    Words take_remarks() { return std::exchange(remarks_, {}); }

private:
    struct File {
        std::string name; // as it is in the folder
        Fd fd;
        struct stat left_as; // after our last write

        bool is_untouched() const;
    };

    std::filesystem::path followed(const std::filesystem::path& path, int depth = 0) const;
    void attach();
    void remove_listed(const std::string& list) const;
    bool is_in_place(const std::string& name, const Fd& fd) const;
    File& create(const std::string& name);
    Fingerprints write_list(bool finished) const;

    std::filesystem::path path_, folder_; // as it was given, and where that leads
    Paths shared_;
    Fd list_;
    std::map<std::string, File> files_; // by the names that were asked for
    Words remarks_;
};

} // namespace rdma_ro
