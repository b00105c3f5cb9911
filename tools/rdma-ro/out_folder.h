// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/system.h"
#include "fingerprint.h"

#include <sys/stat.h>

#include <functional>
#include <map>

namespace rdma_ro {

// The folder of --out. The user and the guests may write to it too. No file in it is changed or
// removed unless we wrote it and it is still as we left it. The file .rdma-ro lists our files for
// the next run, and a lock on it keeps concurrent runs out.
class OutFolder {
public:
    // If someone else's file already has the name that we want, ours gets this prefix.
    static constexpr std::string_view fallback_prefix = "rdma-ro.";

    using Paths = std::vector<std::filesystem::path>;
    // Finds an earlier run's files in some other way, for a folder that has no .rdma-ro.
    using FindOwnFiles = std::function<Words(const std::filesystem::path& folder)>;

    // Makes the folder, and removes the files of an earlier run. A guest can make symbolic links in
    // the shared folders, so a link that leads out of them is refused. Everything here throws
    // std::runtime_error.
    OutFolder(const std::filesystem::path& path, Paths shared, const FindOwnFiles& find_own_files);

    // Makes the file, or empties it.
    void start(const std::string& name);
    // Whether someone else has written to our file. We then leave it to them, and continue in a new
    // one.
    bool was_changed_by_others(const std::string& name) const {
        return !files_.at(name).is_untouched();
    }
    void append(const std::string& name, std::string_view bytes);
    // Puts back the files that a command has removed, and lists and returns each file's
    // fingerprint.
    Fingerprints finish();

    // One message for each file that got the prefix since the last call.
    Words take_remarks() { return std::exchange(remarks_, {}); }

private:
    struct File {
        std::string name; // as it is in the folder
        Fd fd;
        struct stat left_as; // after our last write

        bool is_untouched() const;
    };

    std::filesystem::path resolve_links(const std::filesystem::path& path, int depth = 0) const;
    void open_and_lock();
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
