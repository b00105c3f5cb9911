// SPDX-License-Identifier: GPL-2.0-or-later
#include "records.h"

#include "host.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace rdma_ro {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr const char* record_name = "record.json";
constexpr const char* junit_name = "junit.xml";
constexpr const char* page_name = "report.html";

constexpr std::array streams{OutputStream::standard_output, OutputStream::standard_error,
                             OutputStream::console, OutputStream::qemu};
constexpr size_t most_kernel_reports = 100;

std::string file_name(std::string_view guest, OutputStream stream) {
    return fmt::format("{}.{}", guest, name_of(stream));
}

std::string content_of(const fs::path& file) {
    return fs::is_regular_file(fs::symlink_status(file)) ? read_file(file) : "";
}

// A record of release 0.1.0 does not name its files, but their content and their age tell.
Words files_of_first_release(const fs::path& folder, const Json& record) {
    Words names;
    for (const auto& [name, mark] :
         {std::pair{junit_name, "<testsuite name=\"rdma-ro\""}, {page_name, "<title>rdma-ro: "}}) {
        if (content_of(folder / name).find(mark) != std::string::npos) {
            names.emplace_back(name);
        }
    }
    for (const std::string_view guest : {lone_node, server_node, client_node}) {
        for (const OutputStream stream : streams) {
            const fs::path file = folder / file_name(guest, stream);
            if (record["guests"].contains(guest) && fs::is_regular_file(fs::symlink_status(file)) &&
                fs::last_write_time(file) <= fs::last_write_time(folder / record_name)) {
                names.push_back(file.filename());
            }
        }
    }
    return names;
}

// Finds an earlier run's files from its record.json, since a copy of the folder may lack .rdma-ro.
Words files_by_record(const fs::path& folder) {
    const fs::path file = record_in(folder);
    const Json record = Json::parse(content_of(file), nullptr, false);
    if (!record.contains("passes_under_strict") || !record.contains("guests")) {
        return {};
    }
    Words names = record.contains("files") ? Words{} : files_of_first_release(folder, record);
    const Json files = record.value("files", Json::object());
    for (const auto& [name, fingerprint] : files.items()) {
        if (name.find('/') == std::string::npos && fingerprint == fingerprint_of(folder / name)) {
            names.push_back(name);
        }
    }
    names.push_back(file.filename());
    return names;
}

// An earlier run may have shared the current folder, even if this one does not.
OutFolder::Paths shared_folders(const Machine& machine) {
    OutFolder::Paths folders;
    std::error_code gone;
    for (const fs::path& folder : {fs::current_path(gone), machine.folder.value_or("")}) {
        if (!folder.empty() && !hides_guest_system(folder)) {
            folders.push_back(folder);
        }
    }
    return folders;
}

const char* name_of(Ending ending) {
    constexpr std::array names{"not-started", "exited",     "stopped",
                               "hung",        "guest-down", "qemu-ended"};
    return names.at(static_cast<size_t>(ending));
}

template <typename T>
Json or_null(const std::optional<T>& value) {
    return value ? Json(*value) : Json();
}

Json rates_record(const std::vector<RateSample>& rates) {
    Json list = Json::array();
    for (const RateSample& sample : rates) {
        list.push_back({{"qpn", sample.qpn}, {"time", sample.time}, {"mbps", sample.mbps}});
    }
    return list;
}

Json guest_record(const Node& node, const Words& command, const GuestOutcome& guest) {
    Words warnings;
    Json reports = Json::array();
    size_t suppressed = 0;
    for (const KernelReport& report : guest.kernel_reports) {
        if ((report.suppressed ? suppressed++ : warnings.size()) >= most_kernel_reports) {
            continue;
        }
        reports.push_back({{"lines", report.lines}, {"suppressed", report.suppressed}});
        if (!report.suppressed) {
            warnings.push_back(report.headline);
        }
    }
    return {
        {"adapter", name_of(node.has_device() ? AdapterKind::rdma_ro : AdapterKind::soft_roce)},
        {"command", command},
        {"ending", name_of(guest.ending)},
        {"exit_status", or_null(guest.exit_status)},
        {"kernel_warnings", warnings},
        {"kernel_reports", reports},
        {"read_input", guest.read_input},
        {"counters", guest.device ? Json(guest.device->counters) : Json()},
        {"findings", guest.device ? Json(guest.device->findings) : Json::array()},
        {"doubts", guest.device ? Json(guest.device->doubts) : Json::array()},
        {"tally", guest.device ? or_null(guest.device->tally) : Json()},
        {"rates", guest.device ? rates_record(guest.device->rates) : Json::array()},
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
        {"iommu", machine.iommu},
        {"detect", machine.detect},
        {"packages", machine.packages},
        {"kernel", machine.kernel_tree},
    };
}

} // namespace

Records::Records(const Request& request) try
    : topology_(request.topology),
      folder_(request.out.value(), shared_folders(request.machine), files_by_record) {
    for (const Node& node : topology_.nodes) {
        for (const OutputStream stream : streams) {
            folder_.start(file_name(node.name, stream));
        }
        if (request.machine.captures) {
            folder_.start(file_name(node.name, OutputStream::capture));
        }
    }
} catch (const std::runtime_error& error) {
    throw UsageError(fmt::format("--out: {}", error.what()));
}

void Records::write(std::string_view guest, OutputStream stream, std::string_view bytes) {
    constexpr size_t pcap_header_size = 24;
    const std::string name = file_name(guest, stream);
    if (stream == OutputStream::capture) {
        const auto [header, is_new] =
            capture_headers_.try_emplace(name, bytes.substr(0, pcap_header_size));
        if (!is_new && folder_.was_changed_by_others(name)) {
            folder_.append(name, header->second);
        }
    }
    folder_.append(name, bytes);
}

void Records::start_next_seed() {
    for (const Node& node : topology_.nodes) {
        folder_.start(file_name(node.name, OutputStream::standard_output));
        folder_.start(file_name(node.name, OutputStream::standard_error));
    }
}

Words Records::finish(const Request& request, const RunReport& report) try {
    const auto put = [this](const char* name, const std::string& content) {
        folder_.start(name);
        folder_.append(name, content);
    };
    put(junit_name, junit_xml(report));
    put(page_name, html_page(report));
    const Outcome outcome = report.runs.empty() ? Outcome{} : report.runs.back().outcome;
    Json guests = Json::object();
    for (size_t index = 0; index < outcome.guests.size(); index++) {
        const GuestOutcome& guest = outcome.guests[index];
        guests[guest.name] =
            guest_record(topology_.nodes[index], request.job.commands[index], guest);
    }
    const Json record{
        {"version", record_version},
        {"action", name_of(request.action)},
        {"exit_status", report.exit_status},
        {"error", or_null(report.error)},
        {"timed_out", outcome.timed_out},
        {"interrupted", outcome.interrupted},
        {"timeout", request.job.timeout.value_or(Duration{}) / std::chrono::seconds(1)},
        {"suppressions",
         request.suppressions.empty() ? fs::path() : fs::absolute(request.suppressions)},
        {"require_reordering", request.require_reordering},
        {"fail_on_doubt", request.job.fails_on_doubt},
        {"stop_server", request.job.stops_server},
        {"rerun", request.reruns},
        {"seeds_run", report.runs.size()},
        {"passes_under_strict", or_null(report.passes_under_strict)},
        {"fails_again", or_null(report.fails_again)},
        {"programs", report.programs},
        {"machine", machine_record(request.machine)},
        {"guests", guests},
        {"files", folder_.finish()},
    };
    put(record_name, record.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
    folder_.finish();
    return folder_.take_remarks();
} catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("--out: the records are not whole: {}", error.what()));
}

fs::path record_in(const fs::path& folder) {
    const fs::path fallback = folder / (std::string(OutFolder::fallback_prefix) + record_name);
    std::error_code ignored;
    return fs::exists(fallback, ignored) ? fallback : folder / record_name;
}

} // namespace rdma_ro
