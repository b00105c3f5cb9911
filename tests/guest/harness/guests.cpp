// SPDX-License-Identifier: GPL-2.0-or-later
#include "guests.h"

#include "host.h"
#include "verdict.h"

#include <fmt/format.h>

#include <csignal>

namespace rdma_ro::test {
namespace {

// Only to end a hang. Another kernel may have checkers that make it many times slower.
const Duration step_limit = std::chrono::minutes(kernel_tree().empty() ? 5 : 30);

// A test's reorderings must not depend on the tests that used the guests before it.
class Seeds : public testing::EmptyTestEventListener {
public:
    Seeds() { testing::UnitTest::GetInstance()->listeners().Append(this); }

    void apply_once(Guests& guests, uint64_t first) {
        if (std::exchange(is_due_, false)) {
            guests.set_seed(first + round_);
        }
    }

    void make_due() { is_due_ = true; }

private:
    void OnTestIterationStart(const testing::UnitTest&, int round) override { round_ = round; }
    void OnTestStart(const testing::TestInfo&) override { make_due(); }

    uint64_t round_ = 0;
    bool is_due_ = false;
};

Seeds& seeds = *new Seeds; // GoogleTest owns it

Machine with_kernel_files(Machine machine) {
    if (!machine.kernel_tree.empty()) {
        machine.kernel_files = kernel_files(machine);
    }
    return machine;
}

Machine for_tests(Machine machine, const std::filesystem::path& default_folder) {
    std::signal(SIGPIPE, SIG_IGN); // a QEMU that dies is to fail one test, with its last words
    machine.runtime = runtime_beside(command_path());
    machine.accelerator = accelerator();
    machine.kernel_tree = kernel_tree();
    machine.folder = machine.folder.value_or(default_folder);
    return machine;
}

Guests& guests_for(Machine machine, const Topology& preset) {
    static const std::filesystem::path folder = new_folder();
    static std::optional<Guests> guests;
    machine = for_tests(std::move(machine), folder);
    const Topology topology = with_adapter_options(preset, machine);
    if (!guests || !guests->can_serve(machine, topology)) {
        guests.emplace(machine, topology);
        seeds.make_due();
    }
    seeds.apply_once(*guests, machine.seed);
    return *guests;
}

} // namespace

Guests::Guests(const Machine& machine, const Topology& topology)
    : machine_(machine), topology_(topology),
      testbed_(with_kernel_files(machine), topology, *this) {
    share(source_path("tests/guest/scripts"));
}

bool Guests::can_serve(const Machine& machine, const Topology& topology) const {
    return usable_ && machine == machine_ && topology == topology_;
}

Step Guests::run(const std::string& line) {
    return run(Job{.commands = {{"bash", "-c", "--", line}}, .timeout = step_limit});
}

Step Guests::run(const std::string& server_line, const std::string& client_line) {
    Job job = Job::pair(server_line, client_line);
    job.timeout = step_limit;
    // On a busy host a server can take longer to listen than the command would wait.
    job.listen_grace = step_limit / 2;
    return run(job);
}

Step Guests::run_on_both(const std::filesystem::path& program, const std::string& arguments) {
    share(program);
    return run_on_both(fmt::format("./{} {}", program.filename().native(), arguments));
}

Guests& Guests::expecting_stale_reads() {
    expects_stale_reads_ = true;
    return *this;
}

Guests& Guests::expecting_doubts() {
    expects_doubts_ = true;
    return *this;
}

Guests& Guests::expecting_kernel_reports() {
    expects_kernel_reports_ = true;
    return *this;
}

Step Guests::run(Job job) {
    job.fails_on_doubt = !std::exchange(expects_doubts_, false);
    usable_ = false;
    Step step{.outcome = testbed_.run(job)};
    usable_ = step.outcome.left_guests_usable() && !step.outcome.timed_out;
    step.server = side_of(step.outcome.guests.front());
    step.client = side_of(step.outcome.guests.back());
    for (const auto& [source, bytes] : std::exchange(written_, {})) {
        if (!bytes.empty()) {
            step.transcript +=
                fmt::format("--- {}.{}\n{}\n", source.first, name_of(source.second), bytes);
        }
    }
    step.transcript +=
        fmt::format("--- rdma-ro\n{}\n{}\n{}\n", fmt::join(finding_reports(step.outcome), "\n"),
                    fmt::join(remarks(job, step.outcome), "\n"), summary(step.outcome));
    if (!std::exchange(expects_kernel_reports_, false) &&
        !(step.server.kernel_reports.empty() && step.client.kernel_reports.empty())) {
        ADD_FAILURE() << "a guest's kernel warned\n" << step.transcript;
    }
    if (!std::exchange(expects_stale_reads_, false) && step.outcome.found_stale_read()) {
        ADD_FAILURE() << "the detector found a stale read, or is in doubt\n" << step.transcript;
    }
    return step;
}

void Guests::set_property(std::string_view guest, const std::string& name,
                          const nlohmann::json& value) {
    const bool was_usable = std::exchange(usable_, false);
    testbed_.monitor(guest).set_device_property(name, value);
    usable_ = was_usable;
}

void Guests::share(const std::filesystem::path& path) const {
    using enum std::filesystem::copy_options;
    std::filesystem::copy(path, folder() / path.filename(), recursive | skip_existing);
}

void Guests::write(std::string_view guest, OutputStream stream, std::string_view bytes) {
    written_[{std::string(guest), stream}] += bytes;
}

StepSide Guests::side_of(const GuestOutcome& guest) {
    return {guest, written_[{guest.name, OutputStream::standard_output}],
            written_[{guest.name, OutputStream::standard_error}]};
}

Guests& one_guest(Machine machine) {
    return guests_for(std::move(machine), Topology::one_guest());
}

Guests& two_guests(Machine machine) {
    return guests_for(std::move(machine), Topology::server_and_client());
}

Guests separate_guests(Machine machine, const Topology& preset) {
    machine = for_tests(std::move(machine), new_folder());
    return {machine, with_adapter_options(preset, machine)};
}

} // namespace rdma_ro::test
