// SPDX-License-Identifier: GPL-2.0-or-later
#include "out_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>

#include <array>

namespace rdma_ro {
namespace {

namespace fs = std::filesystem;

constexpr const char* list_name = ".rdma-ro";
constexpr const char* list_field = "written_by_rdma_ro";

struct stat status_of(const Fd& fd) {
    struct stat status{};
    checked(fstat(fd.get(), &status), "fstat");
    return status;
}

// Identifies a file that is still growing and so has no fingerprint yet, in case the run is killed.
// Inode numbers are reused, so the time of creation is included.
std::string inode_identity(const fs::path& file) {
    struct statx status{};
    statx(AT_FDCWD, file.c_str(), AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &status);
    return fmt::format("inode {} of {}.{:09}", status.stx_ino, status.stx_btime.tv_sec,
                       status.stx_btime.tv_nsec);
}

void write_all(const Fd& fd, std::string_view bytes, const fs::path& file) {
    while (!bytes.empty()) {
        bytes.remove_prefix(checked(static_cast<int>(write(fd.get(), bytes.data(), bytes.size())),
                                    "cannot write " + file.string()));
    }
}

void read_pieces(const Fd& fd, const std::function<void(std::string_view)>& take) {
    std::array<char, 64 << 10> piece;
    checked(static_cast<int>(lseek(fd.get(), 0, SEEK_SET)), "lseek");
    while (const size_t size =
               checked(static_cast<int>(read(fd.get(), piece.data(), piece.size())), "read")) {
        take({piece.data(), size});
    }
}

} // namespace

bool OutFolder::File::is_untouched() const {
    const struct stat now = status_of(fd);
    return now.st_size == left_as.st_size && now.st_mtim.tv_sec == left_as.st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == left_as.st_mtim.tv_nsec;
}

OutFolder::OutFolder(const fs::path& path, Paths shared, const FindOwnFiles& find_own_files)
    : path_(fs::absolute(path)), shared_(std::move(shared)) {
    open_and_lock();
    if (const std::string list = read_file(folder_ / list_name); !list.empty()) {
        remove_listed(list);
    } else {
        for (const std::string& name : find_own_files(folder_)) {
            fs::remove(folder_ / name);
        }
    }
    write_list(false);
}

fs::path OutFolder::resolve_links(const fs::path& path, int depth) const {
    constexpr int most_links = 40;
    fs::path place;
    for (const fs::path& part : path) {
        if (part == "..") {
            place = place.parent_path();
        } else if (part != "." && !part.empty()) {
            place /= part;
        }
        if (!fs::is_symlink(place)) {
            continue;
        }
        if (depth == most_links) {
            throw std::system_error(ELOOP, std::generic_category(), place);
        }
        const fs::path target =
            resolve_links(place.parent_path() / fs::read_symlink(place), depth + 1);
        for (const fs::path& shared : shared_) {
            if (is_within(place, shared) && !is_within(target, shared)) {
                throw std::runtime_error(fmt::format(
                    "{} now leads through a link to {}, out of the folder that guests write to. A "
                    "guest may have made it, so remove it or name that folder itself",
                    place.native(), target.native()));
            }
        }
        place = target;
    }
    return place;
}

// This is called again and again, because a command may have removed or replaced the folder.
void OutFolder::open_and_lock() {
    folder_ = resolve_links(path_);
    if (is_in_place(list_name, list_)) {
        return;
    }
    fs::create_directories(folder_);
    const fs::path file = folder_ / list_name;
    Fd list(checked(open(file.c_str(), O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666),
                    "cannot write " + file.string()));
    if (flock(list.get(), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        throw std::runtime_error(
            fmt::format("another run is writing to {}; give each its own", folder_.native()));
    }
    const struct stat status = status_of(list);
    if (!S_ISREG(status.st_mode) ||
        (status.st_size > 0 &&
         !nlohmann::json::parse(read_file(file), nullptr, false).contains(list_field))) {
        throw std::runtime_error(file.string() + " is in the way of rdma-ro's list of its files");
    }
    list_ = std::move(list);
}

void OutFolder::remove_listed(const std::string& list) const {
    const nlohmann::json marks = nlohmann::json::parse(list).at(list_field);
    for (const auto& [name, mark] : marks.items()) {
        const fs::path file = folder_ / fs::path(name).filename();
        if (fs::is_regular_file(fs::symlink_status(file)) &&
            (mark == inode_identity(file) || mark == fingerprint_of(file))) {
            fs::remove(file);
        }
    }
}

bool OutFolder::is_in_place(const std::string& name, const Fd& fd) const {
    struct stat named{};
    return fd.get() >= 0 && lstat((folder_ / name).c_str(), &named) == 0 &&
           named.st_dev == status_of(fd).st_dev && named.st_ino == status_of(fd).st_ino;
}

OutFolder::File& OutFolder::create(const std::string& name) {
    open_and_lock();
    const std::string fallback = std::string(fallback_prefix) + name;
    for (const std::string& candidate : {name, fallback}) {
        const fs::path file = folder_ / candidate;
        Fd fd(open(file.c_str(), O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
        if (fd.get() < 0) {
            if (errno == EEXIST) {
                continue;
            }
            throw std::system_error(errno, std::generic_category(),
                                    "cannot write " + file.string());
        }
        if (candidate == fallback) {
            remarks_.push_back(fmt::format("{} is not rdma-ro's, and stays; see {} beside it",
                                           (folder_ / name).native(), fallback));
        }
        const struct stat status = status_of(fd);
        File& created = files_[name] = {candidate, std::move(fd), status};
        write_list(false);
        return created;
    }
    throw std::runtime_error(fmt::format("neither {} nor {} in {} is rdma-ro's to replace", name,
                                         fallback, folder_.native()));
}

void OutFolder::start(const std::string& name) {
    const auto known = files_.find(name);
    if (known == files_.end() || !known->second.is_untouched() ||
        !is_in_place(known->second.name, known->second.fd)) {
        create(name);
        return;
    }
    checked(ftruncate(known->second.fd.get(), 0), "cannot empty " + (folder_ / name).string());
    known->second.left_as = status_of(known->second.fd);
}

void OutFolder::append(const std::string& name, std::string_view bytes) {
    File& file = was_changed_by_others(name) ? create(name) : files_.at(name);
    write_all(file.fd, bytes, folder_ / file.name);
    file.left_as = status_of(file.fd);
}

Fingerprints OutFolder::finish() {
    open_and_lock();
    for (auto& [name, file] : files_) {
        if (!file.is_untouched()) {
            create(name);
        } else if (!is_in_place(file.name, file.fd)) {
            const Fd removed = std::move(file.fd);
            create(name);
            read_pieces(removed, [&](std::string_view piece) { append(name, piece); });
        }
    }
    return write_list(true);
}

Fingerprints OutFolder::write_list(bool finished) const {
    Fingerprints marks;
    for (const auto& [wanted, file] : files_) {
        if (is_in_place(file.name, file.fd) && file.is_untouched()) {
            marks[file.name] = (finished ? fingerprint_of : inode_identity)(folder_ / file.name);
        }
    }
    checked(ftruncate(list_.get(), 0), list_name);
    write_all(list_, nlohmann::json{{list_field, marks}}.dump(2) + "\n", folder_ / list_name);
    return marks;
}

} // namespace rdma_ro
