// SPDX-License-Identifier: GPL-2.0-or-later
#include "ordering/bare_engine.h"

#include <numeric>

namespace rdma_ro::sim {
namespace {

constexpr size_t word = 8;
constexpr uint64_t fewest_seeds = 1000;
constexpr uint64_t most_seeds = 500'000;

bool obeys_rule_1(std::string_view mix, const Order& order) {
    for (size_t i = 0; i < order.size(); ++i) {
        for (size_t later = i + 1; later < order.size(); ++later) {
            if (mix[order[i]] == 's' && order[later] < order[i]) {
                return false;
            }
        }
    }
    return true;
}

} // namespace

BareEngine::BareEngine(const Settings& settings)
    : environment{*this, settings, {.bus_master = true}}, engine(environment, *this) {}

void BareEngine::write(uint64_t address, size_t length, bool relaxed_key) {
    write(address, length, relaxed_key, pcie::next_timing(environment, flow_));
}

void BareEngine::write(uint64_t address, size_t length, bool relaxed_key,
                       const pcie::MessageTiming& timing) {
    static constexpr std::array<uint8_t, page_size> zeros{};
    const Target target{.access = relaxed_key ? uint32_t{RDMA_RO_ACCESS_RELAXED} : 0};
    engine.write_payload(address, Bytes(zeros.data(), length), target, timing, {true, true});
}

void BareEngine::wait() {
    while (engine.next_deadline() != never) {
        environment.now = engine.next_deadline();
        engine.land_due();
    }
}

bool BareEngine::write(uint64_t address, Bytes bytes) {
    stores.push_back(address);
    bytes_stored += bytes.size();
    return true;
}

Orders orders_that_rule_1_allows(std::string_view mix) {
    Orders allowed;
    Order order(mix.size());
    std::iota(order.begin(), order.end(), 0);
    do {
        if (obeys_rule_1(mix, order)) {
            allowed.insert(order);
        }
    } while (std::next_permutation(order.begin(), order.end()));
    return allowed;
}

Orders orders_shown(std::string_view mix, size_t wanted) {
    Orders shown;
    Settings settings = default_settings;
    for (settings.seed = 0; settings.seed < (shown.size() < wanted ? most_seeds : fewest_seeds);
         ++settings.seed) {
        BareEngine bare(settings);
        bare.stores.reserve(mix.size());
        for (size_t i = 0; i < mix.size(); ++i) {
            bare.write(i * word, word, mix[i] == 'r');
        }
        bare.wait();
        for (uint64_t& address : bare.stores) {
            address /= word;
        }
        shown.insert(bare.stores);
    }
    return shown;
}

} // namespace rdma_ro::sim
