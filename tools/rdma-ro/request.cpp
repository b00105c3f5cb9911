// SPDX-License-Identifier: GPL-2.0-or-later
#include "request.h"

#include "litmus/table.h"
#include "option_checks.h"
#include "replay.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace rdma_ro {
namespace {

constexpr unsigned longest_timeout = 30 * 24 * 60 * 60;
constexpr unsigned most_litmus_tries = 1000000;

CLI::Validator whole_number(uint64_t least, uint64_t most) {
    return {[=](std::string& text) { return normalise_whole_number(text, least, most); }, ""};
}

CLI::Validator one_of(const Words& choices) {
    return CLI::IsMember(choices).description("");
}

// The value of a seed= property, parsed as QEMU would, so that 0x10 is 16.
std::optional<uint64_t> seed_in(const std::string& property) {
    const auto digits = match(R"(^seed=(\d\w*)$)", property);
    if (!digits) {
        return std::nullopt;
    }
    char* end = nullptr;
    errno = 0;
    const uint64_t seed = std::strtoull(digits->at(1).c_str(), &end, 0);
    return errno == 0 && *end == 0 ? std::optional(seed) : std::nullopt;
}

// The properties profile, detect and seed also have options of their own. Their values are moved to
// those options' fields, which is where the rest of the program looks. A bad value stays a
// property, and QEMU refuses it.
void apply_own_properties(Machine& machine) {
    std::erase_if(machine.properties, [&](const std::string& property) {
        if (const auto profile = match("^profile=(strict|relaxed|force-ro)$", property)) {
            machine.profile = profile->at(1);
        } else if (const auto detect = match("^detect=(on|off|auto)$", property)) {
            machine.detect = detect->at(1) != "off";
        } else if (const auto seed = seed_in(property)) {
            machine.seed = *seed;
        } else {
            return false;
        }
        return true;
    });
}

class Parser {
public:
    Parser() {
        app_.set_version_flag("--version", "rdma-ro " RDMA_RO_VERSION);
        app_.require_subcommand(0, 1);
        app_.footer(
            "Exit status: 0 success, 1 a command failed or timed out or a guest's kernel\n"
            "warned or crashed, 2 wrong usage, 3 a stale read was found, or a doubt under\n"
            "--fail-on-doubt, 4 nothing was reordered though that was required, 125 rdma-ro\n"
            "itself failed.");
        request_.machine.accelerator = "auto";
        add_job_options(add_action(Action::demo, "Show a program reading stale data"));
        add_litmus(add_action(Action::litmus, "Check the table of orderings"));
        add_run(add_action(Action::run, "Run a command in a guest, or a server and a client"));
        add_shell(add_action(Action::shell, "Get a prompt in a guest"));
        add_qemu_args(add_action(Action::qemu_args, "Print a guest's QEMU command"));
        add_replay();
    }

    std::variant<Request, Status> parse(int argc, char** argv) {
        // What follows "--" is the user's, and CLI11 would read brackets in it as lists.
        char** const end = argv + argc;
        char** const dashes = std::find(argv, end, std::string_view("--"));
        command_.assign(dashes == end ? end : dashes + 1, end);
        try {
            app_.parse(static_cast<int>(dashes - argv), argv);
        } catch (const CLI::Success& done) {
            app_.exit(done);
            return Status::success;
        } catch (const CLI::ParseError& error) {
            throw UsageError(fmt::format("{}\nSee 'rdma-ro --help'.", error.what()));
        }
        if (app_.get_subcommands().empty()) {
            throw UsageError("nothing to do\n" + app_.help());
        }
        if (replayed_.empty()) {
            request_.topology = preset();
            request_.job = job();
            request_.job.timeout = timeout();
            request_.job.fails_on_doubt = fails_on_doubt_;
        } else {
            request_ = replay();
        }
        request_.machine.captures = captures_;
        check_adapters();
        check_seeds();
        apply_own_properties(request_.machine);
        check_detector();
        request_.topology = with_adapter_options(request_.topology, request_.machine);
        return request_;
    }

private:
    CLI::App& add_action(Action action, const char* description) {
        CLI::App& app = *app_.add_subcommand(name_of(action), description);
        app.callback([this, action] { request_.action = action; });
        add_device_options(app, request_.machine);
        add_guest_options(app, request_.machine);
        return app;
    }

    static void add_device_options(CLI::App& app, Machine& machine) {
        app.add_option("--profile", machine.profile, "Which writes may be reordered")
            ->check(one_of({"strict", "relaxed", "force-ro"}))
            ->type_name("strict|relaxed|force-ro")
            ->capture_default_str();
        app.add_option("--seed", machine.seed, "Chooses the reorderings")
            ->transform(whole_number(0, UINT64_MAX))
            ->type_name("N")
            ->capture_default_str();
        app.add_option("--set", machine.properties, "Set a property of the device; repeatable")
            ->check(check_property)
            ->allow_extra_args(false)
            ->type_name("PROPERTY=VALUE");
        app.add_option("--rxe", machine.rxe, "Use Soft-RoCE in place of the device")
            ->check(one_of({"server", "client", "all"}))
            ->type_name("server|client|all");
    }

    static void add_guest_options(CLI::App& app, Machine& machine) {
        app.add_option("--cpus", machine.cpus, "Virtual CPUs in each guest")
            ->transform(whole_number(1, 64))
            ->type_name("N")
            ->capture_default_str();
        app.add_option("--memory", machine.memory_mib, "Memory of each guest, as 4G or in MiB")
            ->transform(CLI::Validator(
                [](std::string& text) { return normalise_memory(text, 256, 1 << 18); }, ""))
            ->type_name("SIZE")
            ->capture_default_str();
        add_kernel(app, machine);
        app.add_option("--append", machine.kernel_arguments, "More arguments for the guest kernel")
            ->check(check_kernel_arguments)
            ->type_name("'ARGS'");
        const auto install = [&machine](const Words& lists) {
            machine.packages = items_of(fmt::to_string(fmt::join(lists, ",")));
        };
        app.add_option_function<Words>("--install", install, "More Debian 13 packages in the guest")
            ->check(check_packages)
            ->allow_extra_args(false)
            ->type_name("PACKAGE,...");
        app.add_flag("--iommu", machine.iommu, "Put the adapter behind a strict IOMMU");
        app.add_flag_callback(
            "--no-detect", [&machine] { machine.detect = false; }, "Do not watch for stale reads");
        add_accelerator(app, machine);
    }

    static void add_kernel(CLI::App& app, Machine& machine) {
        const auto set = [&machine](const std::string& tree) {
            machine.kernel_tree = std::filesystem::absolute(tree);
        };
        app.add_option_function<std::string>("--kernel", set, "Boot this built kernel tree")
            ->check(check_not_empty)
            ->type_name("DIR");
    }

    static void add_accelerator(CLI::App& app, Machine& machine) {
        app.add_option("--accel", machine.accelerator, "Use KVM or software emulation")
            ->check(one_of({"auto", "kvm", "tcg"}))
            ->type_name("auto|kvm|tcg")
            ->capture_default_str();
    }

    void add_job_options(CLI::App& app) {
        app.add_option("--timeout", timeout_,
                       fmt::format("Stop after this long, as 2m or in seconds, not counting the\n"
                                   "boot; 0 for never (default: {}, but never for a shell)",
                                   default_timeout))
            ->transform(CLI::Validator(
                [](std::string& text) { return normalise_duration(text, longest_timeout); }, ""))
            ->type_name("TIME");
        app.add_option_function<std::string>(
               "--out", [this](const std::string& folder) { request_.out = folder; },
               "Keep the consoles, outputs, records and a report page here")
            ->check(check_not_empty)
            ->type_name("DIR");
        app.add_option_function<std::string>(
               "--suppressions", [this](const std::string& file) { request_.suppressions = file; },
               "Known stale reads and kernel reports, which do not count")
            ->check(check_not_empty)
            ->type_name("FILE");
    }

    void add_link_options(CLI::App& app) {
        const auto add_chance = [&](const std::string& name, const char* description) {
            const auto set = [this, name](const std::string& chance) {
                request_.machine.properties.push_back(fmt::format("link-{}={}", name, chance));
            };
            app.add_option_function<std::string>("--" + name, set, description)
                ->transform(CLI::Validator(normalise_chance, ""))
                ->type_name("P");
        };
        add_chance("loss", "The chance that the link loses a packet, as 0.01 or 1%");
        add_chance("ecn", "The chance that the link marks a packet as congested");
        add_capture(app);
    }

    void add_capture(CLI::App& app) {
        app.add_flag("--pcap", captures_, "Capture each guest's RDMA port, in --out")
            ->needs("--out");
    }

    void add_no_rerun(CLI::App& app) {
        app.add_flag_callback(
            "--no-rerun", [this] { request_.reruns = false; },
            "Do not try a failure again under strict");
    }

    void add_fail_on_doubt(CLI::App& app) {
        app.add_flag("--fail-on-doubt", fails_on_doubt_,
                     "Report doubtful reads in full, and fail on them");
    }

    void add_shell(CLI::App& app) {
        add_job_options(app);
        add_fail_on_doubt(app);
    }

    void add_run(CLI::App& app) {
        add_job_options(app);
        add_fail_on_doubt(app);
        app.add_option("--seeds", request_.seeds,
                       "Run with this many seeds in turn, until one finds something")
            ->transform(whole_number(1, 1'000'000))
            ->type_name("COUNT");
        app.add_flag("--require-reordering", request_.require_reordering,
                     "Fail if none of the program's writes could be reordered");
        add_no_rerun(app);
        add_link_options(app);
        auto* server = app.add_option("--server", server_line_, "The server guest's shell line");
        auto* client = app.add_option("--client", client_line_, "The client guest's shell line");
        server->needs(client)->check(check_not_empty)->type_name("'CMD'");
        client->needs(server)->check(check_not_empty)->type_name("'CMD'");
        app.add_flag("--stop-server", stops_server_,
                     "The server is a daemon: stop it when the client is done")
            ->needs(server);
        app.footer("One guest:   rdma-ro run [OPTIONS] -- COMMAND...\n"
                   "Two guests:  rdma-ro run [OPTIONS] --server 'CMD' --client 'CMD {server}'\n"
                   "{server} is the server's address on the RDMA port, and {server-oob} its\n"
                   "address on an ordinary NIC. Commands run as root, in the current folder.");
    }

    // These options are passed on to rdma-ro-litmus. Only checked words and numbers get into its
    // shell line.
    void add_litmus(CLI::App& app) {
        add_job_options(app);
        const auto pass_on = [&](const char* name, const char* description) {
            const auto append = [this, name](const Words& values) {
                litmus_line_ += fmt::format(" {} {}", name, fmt::join(values, ","));
            };
            return app.add_option_function<Words>(name, append, description)->expected(1);
        };
        pass_on("--tries", "Tries of each cell (default: 200)")
            ->transform(whole_number(1, most_litmus_tries))
            ->type_name("N");
        pass_on("--rows", "The rows to run (default: all)")
            ->transform(whole_number(1, litmus_table::last_row))
            ->delimiter(',')
            ->expected(1, litmus_table::last_row)
            ->type_name("N,...");
        pass_on("--only", "Run only the cells with this verdict")
            ->check(one_of({"allowed", "forbidden"}))
            ->type_name("allowed|forbidden");
        const auto pass_flag_on = [&](const std::string& name, const char* description) {
            app.add_flag_callback(name, [this, name] { litmus_line_ += " " + name; }, description);
        };
        pass_flag_on("--stop-at-first", "End an allowed cell at its first observation");
        pass_flag_on("--require-allowed", "Fail if an allowed cell is never observed");
    }

    void add_qemu_args(CLI::App& app) {
        auto* side = app.add_option("--side", request_.side, "One of a pair");
        auto* sockets = app.add_option_function<std::string>(
            "--sockets", [this](const std::string& folder) { request_.sockets = folder; },
            "The folder for the pair's Unix sockets");
        side->needs(sockets)->check(one_of({"server", "client"}))->type_name("server|client");
        sockets->needs(side)->check(CLI::ExistingDirectory.description(""))->type_name("DIR");
    }

    void add_replay() {
        CLI::App& app = *app_.add_subcommand("replay", "Run a recorded run again");
        app.add_option_function<std::string>(
               "DIR", [this](const std::string& folder) { replayed_ = folder; },
               "A folder that --out filled")
            ->check(check_not_empty)
            ->required();
        add_kernel(app, request_.machine);
        add_accelerator(app, request_.machine);
        add_job_options(app);
        add_fail_on_doubt(app);
        add_no_rerun(app);
        add_capture(app);
    }

    // A record goes through the same checks as a command line.
    Request replay() const {
        refuse_command();
        Request recorded = recorded_request(replayed_);
        recorded.reruns &= request_.reruns;
        recorded.job.fails_on_doubt |= fails_on_doubt_;
        recorded.job.timeout = timeout_ ? timeout() : recorded.job.timeout;
        recorded.suppressions =
            request_.suppressions.empty() ? recorded.suppressions : request_.suppressions;
        if (!request_.machine.kernel_tree.empty()) {
            recorded.machine.kernel_tree = request_.machine.kernel_tree;
        }
        Words words = run_arguments(recorded);
        words.insert(words.begin(), "rdma-ro");
        const auto parsed = Parser().parse(static_cast<int>(words.size()), c_array(words).data());
        Request request = std::get<Request>(parsed);
        request.action = recorded.action;
        request.machine.folder = recorded.machine.folder;
        request.machine.accelerator = request_.machine.accelerator;
        request.out = request_.out;
        request.replayed = recorded.replayed;
        return request;
    }

    void refuse_command() const {
        if (!command_.empty()) {
            throw UsageError("only 'rdma-ro run' takes a command");
        }
    }

    void check_seeds() const {
        const Machine& machine = request_.machine;
        if (request_.seeds == 1) {
            return;
        }
        if (machine.rxe == "all") {
            throw UsageError("--seeds needs the device, and --rxe all leaves no guest with one");
        }
        if (std::ranges::any_of(machine.properties,
                                [](const std::string& p) { return p.starts_with("seed="); })) {
            throw UsageError("--seeds starts from --seed, and does not go with --set seed=");
        }
    }

    void check_detector() const {
        const Machine& machine = request_.machine;
        const char* obstacle = request_.runs_our_program()    ? name_of(request_.action)
                               : machine.rxe == "all"         ? "--rxe all"
                               : !machine.detect              ? "--no-detect"
                               : machine.accelerator == "kvm" ? "--accel kvm"
                                                              : nullptr;
        if (request_.job.fails_on_doubt && obstacle != nullptr) {
            throw UsageError(fmt::format(
                "--fail-on-doubt needs the detector, which does not run with {}", obstacle));
        }
    }

    Topology preset() const {
        const bool is_pair =
            request_.runs_our_program() || !server_line_.empty() || request_.side != lone_node;
        return is_pair ? Topology::server_and_client() : Topology::one_guest();
    }

    Job job() const {
        if (request_.action == Action::run) {
            return users_job();
        }
        refuse_command();
        if (request_.runs_our_program()) {
            const std::string line =
                request_.action == Action::demo ? "rdma-ro-demo" : litmus_line_;
            return Job::pair(line, line + " {server-oob}");
        }
        return request_.action == Action::shell ? shell_job() : Job{};
    }

    Job users_job() const {
        if (command_.empty() == server_line_.empty()) {
            throw UsageError("give either '-- COMMAND...', or --server and --client");
        }
        if (command_.empty()) {
            Job pair = Job::pair(server_line_, client_line_);
            pair.stops_server = stops_server_;
            return pair;
        }
        return {
            .commands = {command_}, .input = Input::forwarded, .repeats_input = request_.seeds > 1};
    }

    static Job shell_job() {
        if (isatty(STDIN_FILENO) == 0) {
            return {.commands = {{"bash"}}, .input = Input::forwarded};
        }
        const char* type = getenv("TERM");
        return {
            .commands = {{"env", fmt::format("TERM={}", type != nullptr ? type : "dumb"), "bash"}},
            .input = Input::terminal};
    }

    std::optional<Duration> timeout() const {
        const unsigned seconds =
            timeout_.value_or(request_.action == Action::shell ? 0 : default_timeout);
        return seconds == 0 ? std::nullopt : std::optional<Duration>(std::chrono::seconds(seconds));
    }

    void check_adapters() const {
        const Machine& machine = request_.machine;
        const bool alone = request_.topology.nodes.size() == 1;
        if (alone && !machine.rxe.empty() && machine.rxe != "all") {
            throw UsageError(
                fmt::format("--rxe {} needs two guests; one takes --rxe all", machine.rxe));
        }
        const auto is_of_link = [](const std::string& property) {
            return property.starts_with("link-");
        };
        if (alone && (captures_ || std::ranges::any_of(machine.properties, is_of_link))) {
            throw UsageError("--loss, --ecn, --pcap and the link- properties need two guests; "
                             "loopback has no link");
        }
        if (machine.rxe == "all" && !machine.properties.empty()) {
            throw UsageError(
                "--set, --loss and --ecn need the device, and --rxe all leaves no guest with one");
        }
    }

    CLI::App app_{
        "Runs RDMA programs on an adapter that reorders its writes as far as PCIe allows.",
        "rdma-ro"};
    Request request_;
    Words command_;
    std::string server_line_, client_line_;
    std::string litmus_line_ = "rdma-ro-litmus";
    std::optional<unsigned> timeout_;
    std::filesystem::path replayed_;
    bool captures_ = false;
    bool stops_server_ = false;
    bool fails_on_doubt_ = false;
};

} // namespace

std::variant<Request, Status> parse_request(int argc, char** argv) {
    return Parser().parse(argc, argv);
}

} // namespace rdma_ro
