// SPDX-License-Identifier: GPL-2.0-or-later
// Checked traffic on a link that loses, repeats, reorders and corrupts packets.
#include "harness/storage.h"

namespace rdma_ro::test {
namespace {

// The parameters are the value of --rxe and the chance that a packet is lost.
class BadLink : public testing::TestWithParam<std::tuple<std::string, double>> {
protected:
    static Machine machine() { return {.rxe = std::get<0>(GetParam())}; }

    void SetUp() override { set_faults(std::get<1>(GetParam()), 0.02); }
    void TearDown() override { set_faults(0, 0); }

    static void expect_all_faults(const Step& step) {
        EXPECT_TRUE(step.succeeded());
        for (const char* counter :
             {"link_lost", "link_duplicated", "link_reordered", "link_corrupted"}) {
            EXPECT_GT(step.outcome.counter(counter), 0U) << counter;
        }
    }

private:
    static void set_faults(double loss, double others) {
        for (const std::string_view side : {server_node, client_node}) {
            if (machine().has_device(side)) {
                two_guests(machine()).set_property(side, "link-loss", loss);
                for (const char* name : {"link-duplicate", "link-reorder", "link-corrupt"}) {
                    two_guests(machine()).set_property(side, name, others);
                }
            }
        }
    }
};

TEST_P(BadLink, RpingLosesNothing) {
    const std::string options = " -V -C 20 -S 65000";
    expect_all_faults(
        two_guests(machine()).run("rping -s" + options, "rping -c -a {server}" + options));
}

TEST_P(BadLink, NvmeLosesNothing) {
    Pair pair(machine());
    pair.on_target("scripts/nvme-target start");
    pair.on_host("scripts/nvme-host connect {server}");
    expect_all_faults(
        pair.on_host("sed s/size=8m/size=1m/ scripts/verify.fio | fio --section mixed -"));
    pair.on_host("scripts/nvme-host disconnect");
    pair.on_target("scripts/nvme-target stop");
}

INSTANTIATE_TEST_SUITE_P(Link, BadLink,
                         testing::Combine(testing::Values("server", ""),
                                          testing::Values(0.01, 0.05)));

} // namespace
} // namespace rdma_ro::test
