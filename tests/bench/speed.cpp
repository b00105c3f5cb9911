// SPDX-License-Identifier: GPL-2.0-or-later
// The device against Soft-RoCE in the same guests, and against the machine's limits. GoogleTest
// lends its harness and its filter; a missed target is printed, and fails nothing.
#include "detector_cost.h"
#include "harness/guests.h"
#include "machine_limits.h"

#include <sstream>

namespace rdma_ro::bench {
namespace {

using namespace test;

constexpr size_t warm_up = 5, measured = 5; // seconds

struct Adapter {
    std::string name, address;
};
const Adapter device{"rdma_ro0", "192.0.2.1"};
const Adapter soft_roce{"rxe0", "198.51.100.1"};

Step require(Step step) {
    if (!step.succeeded()) {
        throw std::runtime_error(step.transcript);
    }
    return step;
}

// Soft-RoCE gets the ordinary NIC. Alone, a guest has none, and a dummy does as well.
const std::string add_soft_roce =
    "test -e /sys/class/infiniband/rxe0 && exit;"
    "test -e /sys/class/net/oob0 || { ip link add oob0 up type dummy; ip address add "
    "198.51.100.1/24 dev oob0; };"
    "ip link set oob0 mtu 4200 && modprobe rdma_rxe && rdma link add rxe0 type rxe netdev oob0";

enum class Place { two_guests, loopback };

Machine machine_at(Place place) {
    return place == Place::loopback ? Machine{.cpus = 2, .detect = false}
                                    : Machine{.detect = false};
}

Guests& with_soft_roce(Guests& guests, Place place) {
    require(place == Place::loopback ? guests.run(add_soft_roce)
                                     : guests.run(add_soft_roce, add_soft_roce));
    return guests;
}

Guests& guests_at(Place place) {
    const Machine machine = machine_at(place);
    return with_soft_roce(place == Place::loopback ? one_guest(machine) : two_guests(machine),
                          place);
}

// One column of the client's results. With a limit, both sides are stopped after that many seconds.
std::vector<double> perftest(Guests& guests, Place place, const Adapter& adapter,
                             const std::string& options, size_t column, size_t limit = 0) {
    const std::string line = fmt::format("{} -F -d {} -x 1", options, adapter.name);
    const std::string server = line + " >/dev/null 2>&1 & server=$!; until ss -atn | grep -q "
                                      "'LISTEN.*18515\\|ESTAB.*18515'; do sleep .1; done;";
    std::string client = "stdbuf -oL " + line + " " + soft_roce.address;
    if (limit != 0) {
        client += fmt::format(" >/tmp/out & until (( $(grep -c '^ [0-9]' /tmp/out) >= {} )); do "
                              "sleep 1; done; kill $!; cat /tmp/out",
                              limit);
    }
    const std::string stop = "; kill $(</tmp/server) 2>/dev/null; sleep .5";
    const std::string start = server + "echo $server >/tmp/server";
    const Step step = require(place == Place::loopback ? guests.run(start + ";" + client + stop)
                                                       : guests.run(start, client));
    if (place == Place::two_guests) {
        guests.run("true" + stop, "true");
    }
    std::vector<double> values;
    std::istringstream lines(step.client.output);
    for (std::string text; std::getline(lines, text);) {
        std::istringstream fields(text);
        const std::vector<double> numbers(std::istream_iterator<double>(fields), {});
        if (numbers.size() > column) {
            values.push_back(numbers[column]);
        }
    }
    return values;
}

Samples per_second(Place place, const Adapter& adapter, const std::string& options, size_t column) {
    std::vector<double> values =
        perftest(guests_at(place), place, adapter, options + " --run_infinitely -D 1", column,
                 warm_up + measured);
    values.erase(values.begin(), values.begin() + warm_up);
    return Samples(values);
}

Samples bandwidth(Place place, const Adapter& adapter, const std::string& program) {
    return per_second(place, adapter, program + " -s 65536", 3);
}

Samples latency(Place place, const Adapter& adapter) {
    perftest(guests_at(place), place, adapter, fmt::format("ib_send_lat -s 64 -D {}", warm_up), 0);
    return Samples::of(3, [&] {
        return perftest(guests_at(place), place, adapter, "ib_send_lat -s 64 -n 2000", 4).at(0);
    });
}

Samples compare(const char* unit, auto measure, Bound bound, double target) {
    const Samples ours = measure(device);
    ours.print("rdma-ro", unit);
    const Samples theirs = measure(soft_roce);
    theirs.print("Soft-RoCE", unit);
    print_ratio("against Soft-RoCE", ours, theirs, bound, target);
    return ours;
}

class Bandwidth : public testing::TestWithParam<std::tuple<Place, std::string>> {};

TEST_P(Bandwidth, Of64KiB) {
    const Place place = std::get<0>(GetParam());
    const std::string program = "ib_" + std::get<1>(GetParam()) + "_bw";
    const bool alone = place == Place::loopback;
    const Samples ours = compare(
        "MiB/s", [&](const Adapter& adapter) { return bandwidth(place, adapter, program); },
        Bound::at_least, alone ? 80 : 30);
    const Samples limit = alone ? copy_limit() : socket_limit();
    limit.print(alone ? "two copies and two CRCs" : "the socket", "MiB/s");
    print_ratio("against the limit", ours, limit, Bound::at_least, alone ? 0.35 : 0.4);
    if (program == "ib_write_bw") {
        const auto set_profile = [&](const char* profile) {
            for (const std::string_view guest :
                 alone ? std::vector{lone_node} : std::vector{server_node, client_node}) {
                guests_at(place).set_property(guest, "profile", profile);
            }
        };
        set_profile("strict");
        const Samples strict = bandwidth(place, device, program);
        set_profile("relaxed");
        strict.print("under the strict profile", "MiB/s");
        print_ratio("relaxed against strict", ours, strict, Bound::at_least, 0.7);
    }
}

TEST_P(Bandwidth, WithTheDetector) {
    const Place place = std::get<0>(GetParam());
    // perftest measures the middle two of these seconds.
    const std::string line = "ib_" + std::get<1>(GetParam()) + "_bw -s 65536 -D 4";
    print_cost_of_detector(
        machine_at(place),
        place == Place::loopback ? Topology::one_guest() : Topology::server_and_client(), "MiB/s",
        Bound::at_least, 0.7, [&](Guests& guests) {
            return perftest(with_soft_roce(guests, place), place, device, line, 3).at(0);
        });
}

INSTANTIATE_TEST_SUITE_P(, Bandwidth,
                         testing::Combine(testing::Values(Place::two_guests, Place::loopback),
                                          testing::Values("write", "read", "send")),
                         [](const auto& each) {
                             return (std::get<0>(each.param) == Place::loopback ? "loopback_"
                                                                                : "two_guests_") +
                                    std::get<1>(each.param);
                         });

TEST(Loopback, SendLatency) {
    compare(
        "us", [](const Adapter& adapter) { return latency(Place::loopback, adapter); },
        Bound::at_most, 0.2);
}

TEST(Loopback, SmallWrites) {
    compare(
        "million/s",
        [](const Adapter& adapter) {
            return per_second(Place::loopback, adapter, "ib_write_bw -s 64", 4);
        },
        Bound::at_least, 20);
}

TEST(TwoGuests, SendLatency) {
    compare(
        "us", [](const Adapter& adapter) { return latency(Place::two_guests, adapter); },
        Bound::at_most, 0.1);
}

Samples nvme_reads(const Adapter& adapter) {
    Guests& guests = guests_at(Place::two_guests);
    require(guests.run("scripts/nvme-target start " + adapter.address,
                       "scripts/nvme-host connect " + adapter.address));
    const auto fio = [&](size_t seconds) {
        const std::string line =
            fmt::format("fio --name=read --filename=/dev/remote --rw=read --bs=64k --direct=1 "
                        "--ioengine=libaio "
                        "--iodepth=32 --thread --time_based --runtime={} --output-format=json",
                        seconds);
        const auto report = nlohmann::json::parse(require(guests.run("true", line)).client.output);
        return report["jobs"][0]["read"]["bw_bytes"].get<double>() / (1 << 20);
    };
    fio(warm_up);
    const Samples samples = Samples::of(3, [&] { return fio(2); });
    require(guests.run("true", "scripts/nvme-host disconnect"));
    require(guests.run("scripts/nvme-target stop", "true"));
    return samples;
}

TEST(TwoGuests, NvmeReads) {
    compare("MiB/s", nvme_reads, Bound::at_least, 10);
}

} // namespace
} // namespace rdma_ro::bench
