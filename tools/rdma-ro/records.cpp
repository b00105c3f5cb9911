// SPDX-License-Identifier: GPL-2.0-or-later
#include "records.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace rdma_ro {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// Rises when a field goes or changes its meaning, not when one is added.
constexpr int record_version = 1;
constexpr const char* record_name = "record.json";

const char* name_of(Ending ending) {
    constexpr std::array names{"not-started", "exited",     "stopped",
                               "hung",        "guest-down", "qemu-ended"};
    return names.at(static_cast<size_t>(ending));
}

template <typename T>
Json or_null(const std::optional<T>& value) {
    return value ? Json(*value) : Json();
}

Json guest_record(const Machine& machine, const Words& command, const GuestOutcome& guest) {
    return {
        {"adapter", machine.adapter(guest.side)},
        {"command", command},
        {"ending", name_of(guest.ending)},
        {"exit_status", or_null(guest.exit_status)},
        {"kernel_warnings", guest.kernel_warnings},
        {"counters", guest.device ? Json(guest.device->counters) : Json()},
    };
}

Json machine_record(const Machine& machine) {
    return {
        {"profile", machine.profile},
        {"seed", machine.seed},
        {"properties", machine.properties},
        {"accelerator", machine.accelerator},
        {"cpus", machine.cpus},
        {"memory_mib", machine.memory_mib},
        {"kernel_arguments", machine.kernel_arguments},
        {"folder", or_null(machine.folder)},
    };
}

} // namespace

Records::Records(fs::path folder, size_t guest_count) try : folder_(std::move(folder)) {
    fs::create_directories(folder_);
    fs::remove(folder_ / record_name);
    for (const Side& side : all_sides) {
        for (const Stream stream :
             {Stream::standard_output, Stream::standard_error, Stream::console, Stream::qemu}) {
            const fs::path path = path_of(side, stream);
            fs::remove(path);
            if ((side == lone_side) == (guest_count == 1)) {
                const auto& file = files_[{side.name, stream}] = std::ofstream(path);
                checked(file ? 0 : -1, "cannot write " + path.string());
            }
        }
    }
} catch (const std::system_error& error) {
    throw UsageError(fmt::format("--out: {}", error.what()));
}

fs::path Records::path_of(const Side& side, Stream stream) const {
    return folder_ / fmt::format("{}.{}", side.name, name_of(stream));
}

void Records::write(const Side& side, Stream stream, std::string_view bytes) {
    std::ofstream& file = files_.at({side.name, stream});
    if (!(file << bytes << std::flush)) {
        checked(-1, "cannot write " + path_of(side, stream).string());
    }
}

void Records::finish(const Request& request, const Outcome& outcome, int exit_status,
                     const std::optional<std::string>& error) const {
    Json guests = Json::object();
    for (size_t index = 0; index < outcome.guests.size(); index++) {
        const GuestOutcome& guest = outcome.guests[index];
        guests[std::string(guest.side.name)] =
            guest_record(request.machine, request.job.commands[index], guest);
    }
    const Json record{
        {"version", record_version},
        {"exit_status", exit_status},
        {"error", or_null(error)},
        {"timed_out", outcome.timed_out},
        {"interrupted", outcome.interrupted},
        {"machine", machine_record(request.machine)},
        {"guests", guests},
    };
    write_file(folder_ / record_name,
               record.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

} // namespace rdma_ro
