// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay_check.h"

#include "report/text.h"
#include "verdict.h"

#include <fmt/core.h>

#include <algorithm>

namespace rdma_ro {
namespace {

namespace fs = std::filesystem;

// Everything in the commands that might name a file: each argument, and each piece of one that is
// cut as a shell would cut it.
std::set<std::string> words_of(const Job& job) {
    std::set<std::string> words;
    for (const Words& command : job.commands) {
        for (const std::string& word : command) {
            words.insert(word);
            std::ranges::copy(split(word, " \t\n;&|()<>='\""), std::inserter(words, words.end()));
        }
    }
    return words;
}

// Lines move when a program is edited, so sites are compared by function if that is known.
bool came_back(const RecordedRun::Site& site, const Outcome& outcome, bool as_doubt) {
    const auto is_there = [&](const Finding& finding) {
        return site.frame.function.empty() ? finding.site().offset == site.frame.offset
                                           : finding.site().function == site.frame.function;
    };
    return std::ranges::any_of(outcome.guests, [&](const GuestOutcome& guest) {
        return guest.name == site.guest &&
               std::ranges::any_of(as_doubt ? guest.doubts() : guest.findings(), is_there);
    });
}

} // namespace

Fingerprints programs_of(const Request& request, const Outcome& outcome, fs::file_time_type start) {
    Fingerprints programs;
    const Machine& machine = request.machine;
    if (!machine.kernel_tree.empty()) {
        const fs::path image = machine.kernel_tree / "arch/x86/boot/bzImage";
        programs[image] = fingerprint_of(image);
    }
    const auto add = [&](const std::string& name, fs::file_time_type written_before) {
        std::error_code error;
        const fs::path file = fs::canonical(*machine.folder / name, error);
        if (error || !is_within(file, *machine.folder) || !fs::is_regular_file(file, error) ||
            fs::last_write_time(file, error) >= written_before) {
            return;
        }
        // The key is the name as it was used, since a symbolic link may later point to another
        // file.
        const fs::path key =
            (*machine.folder / name).lexically_normal().lexically_relative(*machine.folder);
        if (!programs.contains(key)) {
            programs[key] = fingerprint_of(file);
        }
    };
    if (machine.folder) {
        for (const std::string& word : words_of(request.job)) {
            add(word, start);
        }
        for (const GuestOutcome& guest : outcome.guests) {
            for (const std::string& file : guest.mapped_files) {
                add(file, fs::file_time_type::max());
            }
        }
    }
    return programs;
}

Words differences_from_record(const Request& request, const Outcome& outcome) {
    const RecordedRun& recorded = request.replayed.value();
    Words messages;
    for (const auto& [name, then] : recorded.programs) {
        const std::string now = fingerprint_of(request.machine.folder.value_or("") / name);
        if (now != then) {
            messages.push_back(fmt::format("{} {} since the recorded run", name,
                                           now.empty() ? "has gone" : "has changed"));
        }
    }
    for (const RecordedRun::Site& site : recorded.sites) {
        const bool in_doubt = came_back(site, outcome, true);
        if (!came_back(site, outcome, false) && !(in_doubt && site.is_doubt)) {
            messages.push_back(
                fmt::format("the recorded {} read at {} in the {} {}",
                            site.is_doubt ? "doubtful" : "stale", site.frame.place(), site.guest,
                            in_doubt ? "came back only as a doubt" : "did not come back"));
        }
    }
    if (recorded.exit_status == static_cast<int>(Status::command_failed) &&
        status_of(outcome) == Status::success) {
        messages.emplace_back("the recorded failure did not come back");
    }
    std::ranges::transform(messages, messages.begin(), printable);
    return messages;
}

} // namespace rdma_ro
