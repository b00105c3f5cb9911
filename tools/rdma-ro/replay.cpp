// SPDX-License-Identifier: GPL-2.0-or-later
#include "replay.h"

#include "records.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace rdma_ro {
namespace {

using nlohmann::json;

std::string shell_quoted(const std::string& word) {
    return match(R"(\A[-a-zA-Z0-9_.,:=/+]+\z)", word) ? word
                                                      : take_string(g_shell_quote(word.c_str()));
}

Machine recorded_machine(const json& fields) {
    Machine machine{.profile = fields.at("profile"),
                    .seed = fields.at("seed"),
                    .properties = fields.at("properties"),
                    .accelerator = "auto",
                    .cpus = fields.at("cpus"),
                    .memory_mib = fields.at("memory_mib"),
                    .kernel_arguments = fields.at("kernel_arguments"),
                    .detect = fields.value("detect", true),
                    .iommu = fields.value("iommu", false),
                    .packages = fields.value("packages", Words{}),
                    .kernel_tree = fields.value("kernel", "")};
    if (!fields.at("folder").is_null()) {
        machine.folder = fields.at("folder").get<std::string>();
    }
    return machine;
}

void add_sites(RecordedRun& run, const std::string& guest, const json& findings) {
    for (const json& finding : findings) {
        if (const json& site = finding.at("site"); !finding.value("suppressed", false)) {
            run.sites.push_back({guest,
                                 {site.at("function"), site.at("file"), site.at("line"),
                                  site.at("object"), site.at("offset")},
                                 finding.contains("doubt")});
        }
    }
}

RecordedRun recorded_run(const json& record) {
    RecordedRun run{.exit_status = record.value("exit_status", 0),
                    .programs = record.value("programs", Fingerprints{})};
    for (const auto& [name, guest] : record.at("guests").items()) {
        run.read_input |= guest.value("read_input", record.value("action", "") == "shell");
        add_sites(run, name, guest.value("findings", json::array()));
        if (record.value("fail_on_doubt", false)) {
            add_sites(run, name, guest.value("doubts", json::array()));
        }
    }
    return run;
}

// A record does not hold its topology, but the names of its guests tell which preset that was.
Topology recorded_topology(const json& guests) {
    for (const Topology& preset : Topology::presets()) {
        if (std::ranges::all_of(preset.nodes,
                                [&](const Node& node) { return guests.contains(node.name); })) {
            return preset;
        }
    }
    return {};
}

Request read_record(const json& record) {
    if (record.at("version") != record_version) {
        throw std::runtime_error("it is of version " + record.at("version").dump() +
                                 ", which this release does not know");
    }
    Request request{.machine = recorded_machine(record.at("machine")),
                    .suppressions = record.value("suppressions", ""),
                    .require_reordering = record.value("require_reordering", false),
                    .reruns = record.value("rerun", true),
                    .replayed = recorded_run(record)};
    request.job.fails_on_doubt = record.value("fail_on_doubt", false);
    // In records from before --stop-server, every server that outlived its client was stopped.
    request.job.stops_server = record.value(
        "stop_server", record.value("/guests/server/ending"_json_pointer, "") == "stopped");
    // A recorded "shell" is replayed as a "run".
    for (const Action ours : {Action::demo, Action::litmus}) {
        if (record.value("action", "run") == name_of(ours)) {
            request.action = ours;
        }
    }
    request.topology = recorded_topology(record.at("guests"));
    Words on_rxe;
    for (const Node& node : request.topology.nodes) {
        const json& guest = record.at("guests").at(node.name);
        request.job.commands.push_back(guest.at("command"));
        if (guest.at("adapter") == name_of(AdapterKind::soft_roce)) {
            on_rxe.push_back(node.name);
        }
    }
    if (request.job.commands.empty() || std::ranges::any_of(request.job.commands, &Words::empty)) {
        throw std::runtime_error("that run did not get as far as its commands");
    }
    if (!on_rxe.empty()) {
        request.machine.rxe = on_rxe.size() == request.job.commands.size() ? "all" : on_rxe.front();
    }
    if (const unsigned seconds = record.value("timeout", default_timeout); seconds != 0) {
        request.job.timeout = std::chrono::seconds(seconds);
    }
    return request;
}

} // namespace

Words run_arguments(const Request& request) {
    const Machine& machine = request.machine;
    const Machine usual;
    Words words{"run", "--profile", machine.profile, "--seed", std::to_string(machine.seed)};
    const auto add = [&](bool wanted, const char* option, const auto& value) {
        if (wanted) {
            words.push_back(fmt::format("{}={}", option, value));
        }
    };
    for (const std::string& property : machine.properties) {
        add(true, "--set", property);
    }
    const auto seconds = request.job.timeout.value_or(Duration{}) / std::chrono::seconds(1);
    add(seconds != default_timeout, "--timeout", seconds);
    add(!machine.rxe.empty(), "--rxe", machine.rxe);
    add(machine.cpus != usual.cpus, "--cpus", machine.cpus);
    add(machine.memory_mib != usual.memory_mib, "--memory", machine.memory_mib);
    add(!machine.kernel_tree.empty(), "--kernel", machine.kernel_tree.native());
    add(!machine.kernel_arguments.empty(), "--append", machine.kernel_arguments);
    add(!machine.packages.empty(), "--install", fmt::to_string(fmt::join(machine.packages, ",")));
    add(!request.suppressions.empty(), "--suppressions", request.suppressions.native());
    for (const auto& [wanted, flag] : {std::pair{machine.iommu, "--iommu"},
                                       {!machine.detect, "--no-detect"},
                                       {request.require_reordering, "--require-reordering"},
                                       {request.job.fails_on_doubt, "--fail-on-doubt"},
                                       {request.job.stops_server, "--stop-server"},
                                       {!request.reruns, "--no-rerun"}}) {
        if (wanted) {
            words.emplace_back(flag);
        }
    }
    const std::vector<Words>& commands = request.job.commands;
    if (commands.size() == 1) {
        words.emplace_back("--");
        words.insert(words.end(), commands.front().begin(), commands.front().end());
    } else {
        words.insert(words.end(),
                     {"--server", commands.front().back(), "--client", commands.back().back()});
    }
    return words;
}

std::string shell_line(const Words& words) {
    Words quoted(words.size());
    std::ranges::transform(words, quoted.begin(), shell_quoted);
    return fmt::format("{}", fmt::join(quoted, " "));
}

Request recorded_request(const std::filesystem::path& folder) {
    const std::filesystem::path file = record_in(folder);
    try {
        return read_record(json::parse(read_file(file)));
    } catch (const std::exception& error) {
        throw UsageError(fmt::format("cannot replay {}: {}", file.native(), error.what()));
    }
}

} // namespace rdma_ro
