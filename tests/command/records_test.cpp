// SPDX-License-Identifier: GPL-2.0-or-later
// What --out keeps, and what "rdma-ro replay" makes of it.
#include "records.h"

#include "harness/files.h"
#include "harness/text.h"
#include "replay_check.h"
#include "samples.h"

#include <nlohmann/json.hpp>

namespace rdma_ro::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

struct Record : testing::Test {
    Request pair_request(Words options = {}) const {
        options.insert(options.begin(), {"run", "--out", out, "--server", "s", "--client", "c"});
        return parse(options);
    }

    // Returns the remarks on files that had to take other names.
    static Words finish(Records& records, const Request& request,
                        const Outcome& outcome = {{exited("server"), exited("client")}},
                        Status status = Status::success) {
        return records.finish(request, {.runs = {{request.machine.seed, outcome}},
                                        .exit_status = static_cast<int>(status)});
    }

    json write(const Request& request,
               const Outcome& outcome = {{exited("server"), exited("client")}},
               Status status = Status::success) const {
        Records records(request);
        EXPECT_EQ(finish(records, request, outcome, status), Words{});
        return json::parse(read_file(out / "record.json"));
    }

    fs::path out = new_folder("out");
};

TEST_F(Record, HasEachGuestUnderItsName) {
    GuestOutcome on_rxe = stopped("client", 143);
    on_rxe.device.reset();
    const json guests =
        write(pair_request({"--rxe", "client"}), {{with_finding(exited("server", 7)), on_rxe}})
            .at("guests");
    const json &server = guests.at("server"), &client = guests.at("client");
    EXPECT_EQ(server.at("adapter"), "rdma-ro");
    EXPECT_EQ(server.at("command"), json({"bash", "-c", "--", "s"}));
    EXPECT_EQ(server.at("exit_status"), 7);
    EXPECT_EQ(server.at("findings").at(0).at("site").at("line"), 28);
    EXPECT_EQ(client.at("adapter"), "rxe");
    EXPECT_EQ(client.at("ending"), "stopped");
    EXPECT_EQ(client.at("counters"), nullptr);
}

TEST_F(Record, ReplaysWithTheSameOptions) {
    const Request first =
        pair_request({"--rxe=server", "--seed=9", "--set=mac=02:00:00:00:00:01", "--timeout=2m",
                      "--iommu", "--stop-server", "--install=hello"});
    write(first);
    const Request again = parse({"replay", out});
    EXPECT_EQ(again.machine, first.machine);
    EXPECT_EQ(again.topology, first.topology);
    EXPECT_EQ(again.job.commands, first.job.commands);
    EXPECT_EQ(again.job.timeout, first.job.timeout);
    EXPECT_TRUE(again.job.stops_server);
    EXPECT_EQ(parse({"replay", out, "--timeout", "5"}).job.timeout, std::chrono::seconds(5));
}

TEST_F(Record, OfVersion1IsStillRead) {
    fs::copy(source_path("tests/guest/data/record-1.json"), out / "record.json");
    const Request request = parse({"replay", out});
    EXPECT_EQ(request.topology, Topology::one_guest());
    EXPECT_EQ(request.job.commands.at(0), (Words{"grep", "-o", "colour=red", "/proc/cmdline"}));
    EXPECT_EQ(request.machine.profile, "force-ro");
    EXPECT_EQ(request.machine.seed, 5U);
    EXPECT_EQ(request.machine.folder, "/tmp/project");
}

// From a release that knew no doubts, no tally and no told_by. Its lists are cut short.
TEST_F(Record, OfVersion1WithAFindingIsStillComparedWithItsReplay) {
    fs::copy(source_path("tests/command/data/record-1-finding.json"), out / "record.json");
    Request replay = parse({"replay", out});
    EXPECT_FALSE(replay.job.fails_on_doubt);
    ASSERT_EQ(replay.replayed.value().sites.size(), 1U);
    replay.replayed.value().programs.clear();

    Finding again = stale_read();
    again.frames = {replay.replayed.value().sites[0].frame};
    EXPECT_EQ(differences_from_record(replay, {{with_finding(exited("server"), again)}}), Words{});
    EXPECT_TRUE(contains(differences_from_record(replay, {}).at(0), "server did not come back"));
}

TEST_F(Record, IsCheckedLikeACommandLine) {
    const json good = write(pair_request());
    for (const auto& [field, value, named] :
         {std::tuple<const char*, json, const char*>{"/version", 2, "of version 2"},
          {"/guests", json::object(), "did not get as far"},
          {"/machine/cpus", 0, "--cpus"},
          {"/machine/properties", {"netdev=other"}, "netdev"}}) {
        json bad = good;
        bad[json::json_pointer(field)] = value;
        write_file(out / "record.json", bad.dump());
        EXPECT_TRUE(contains(refusal_of({"replay", out}), named));
    }
}

TEST_F(Record, TellsAReplayWhichFindingDidNotComeBack) {
    write(pair_request(), {{with_finding(exited("server")), exited("client")}}, Status::stale_read);
    const Request replay = parse({"replay", out});
    Finding moved = stale_read();
    moved.frames[1].line += 10;
    EXPECT_EQ(differences_from_record(replay,
                                      {{with_finding(exited("server"), moved), exited("client")}}),
              Words{});
    EXPECT_EQ(differences_from_record(replay, {{exited("server"), with_finding(exited("client"))}}),
              Words{"the recorded stale read at app.c:28 in the server did not come back"});
}

TEST_F(Record, ListsDoubtsAndTheTally) {
    const GuestOutcome server =
        with_tally(with_finding(exited("server"), doubtful_read()), {.reads_judged = 3});
    const json guests = write(pair_request(), {{server, exited("client")}}).at("guests");
    EXPECT_EQ(guests.at("server").at("findings"), json::array());
    EXPECT_EQ(guests.at("server").at("doubts").at(0).at("doubt"), "read-again");
    EXPECT_EQ(guests.at("server").at("doubts").at(0).at("seed"), 1);
    EXPECT_EQ(guests.at("server").at("tally").get<Tally>().reads_judged, 3U);
    EXPECT_EQ(guests.at("client").at("tally"), nullptr);

    EXPECT_FALSE(parse({"replay", out}).job.fails_on_doubt);
    EXPECT_TRUE(parse({"replay", out, "--fail-on-doubt"}).job.fails_on_doubt);
    EXPECT_EQ(differences_from_record(parse({"replay", out}), {}), Words{});
    EXPECT_TRUE(contains(refusal_of({"replay", out, "--fail-on-doubt", "--accel=kvm"}), "kvm"));
}

TEST_F(Record, ReplaysAFailureOnADoubt) {
    const Outcome in_doubt{{with_finding(exited("server"), doubtful_read()), exited("client")}};
    write(pair_request({"--fail-on-doubt"}), in_doubt, Status::stale_read);
    const Request replay = parse({"replay", out});
    EXPECT_TRUE(replay.job.fails_on_doubt);
    EXPECT_EQ(differences_from_record(replay, in_doubt), Words{});
    EXPECT_EQ(differences_from_record(replay, {}),
              Words{"the recorded doubtful read at app.c:28 in the server did not come back"});

    write(pair_request(), {{with_finding(exited("server")), exited("client")}}, Status::stale_read);
    EXPECT_EQ(differences_from_record(parse({"replay", out}), in_doubt),
              Words{"the recorded stale read at app.c:28 in the server came back only as a doubt"});
}

TEST_F(Record, NamesTheFilesThatAShellLineUses) {
    Request request = parse({"run", "--server", "A=lib ./app<input;true", "--client", "true"});
    const fs::path& folder = request.machine.folder.emplace(new_folder());
    for (const char* name : {"app", "input", "lib", "unnamed"}) {
        write_file(folder / name, name);
    }
    const Fingerprints programs = programs_of(request, {}, fs::file_time_type::max());
    EXPECT_EQ(programs.size(), 3U);
    EXPECT_FALSE(programs.contains("unnamed"));

    request.replayed = {.programs = programs};
    write_file(folder / "app", "fixed");
    fs::remove(folder / "lib");
    EXPECT_EQ(differences_from_record(request, {}), (Words{"app has changed since the recorded run",
                                                           "lib has gone since the recorded run"}));
}

TEST_F(Record, IsReplacedThoughTheHiddenListIsLost) {
    for (const char* seed : {"1", "2", "3"}) {
        EXPECT_EQ(write(pair_request({"--seed", seed})).at("machine").at("seed"), std::stoi(seed));
        EXPECT_TRUE(fs::remove(out / ".rdma-ro"));
    }
}

TEST_F(Record, KeepsTheOutputOfTheLastSeedAndTheConsoleOfAll) {
    Records records(pair_request());
    for (const char* text : {"first", "second"}) {
        records.start_next_seed();
        records.write("client", OutputStream::standard_output, text);
        records.write("client", OutputStream::console, text);
    }
    EXPECT_EQ(read_file(out / "client.stdout"), "second");
    EXPECT_EQ(read_file(out / "client.console"), "firstsecond");
}

TEST_F(Record, KeepsACommandsOwnJunitFile) {
    const Request request = pair_request();
    Records records(request);
    write_file(out / "junit.xml", "<failure/>");
    EXPECT_TRUE(contains(finish(records, request).at(0), "see rdma-ro.junit.xml"));
    EXPECT_EQ(read_file(out / "junit.xml"), "<failure/>");
    EXPECT_TRUE(contains(read_file(out / "rdma-ro.junit.xml"), "<testsuites>"));
}

TEST_F(Record, KeepsACommandsOwnCaptureAndGivesOursItsHeaderAgain) {
    const std::string header(24, 'h');
    Records records(pair_request({"--pcap"}));
    records.write("server", OutputStream::capture, header + "early");
    write_file(out / "server.pcap", "mine");
    records.write("server", OutputStream::capture, "late");
    EXPECT_EQ(read_file(out / "server.pcap"), "mine");
    EXPECT_EQ(read_file(out / "rdma-ro.server.pcap"), header + "late");
}

} // namespace
} // namespace rdma_ro::test
