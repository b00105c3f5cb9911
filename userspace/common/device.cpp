// SPDX-License-Identifier: GPL-2.0-or-later
#include "device.h"

#include <algorithm>
#include <bit>
#include <netinet/in.h>
#include <vector>

namespace verbs {
namespace {

// 0 if the address cannot be used.
int merit(const ibv_gid_entry& entry, Ip version) {
    if (entry.port_num != Device::port_number) {
        return 0;
    }
    if (entry.gid_type == IBV_GID_TYPE_IB) {
        return 1;
    }
    const auto address = std::bit_cast<in6_addr>(entry.gid);
    const Ip kind = IN6_IS_ADDR_V4MAPPED(&address) ? Ip::v4 : Ip::v6;
    if (entry.gid_type != IBV_GID_TYPE_ROCE_V2 || kind != version) {
        return 0;
    }
    return IN6_IS_ADDR_LINKLOCAL(&address) ? 1 : 2;
}

} // namespace

Device::Device(const std::string& name) {
    const Handle<ibv_device*, ibv_free_device_list> list(ibv_get_device_list(nullptr),
                                                         "ibv_get_device_list");
    for (ibv_device** device = list.get(); *device != nullptr; ++device) {
        if (name.empty() || name == ibv_get_device_name(*device)) {
            context_ = {ibv_open_device(*device), "ibv_open_device"};
            return;
        }
    }
    fail("there is no RDMA device{}{}", name.empty() ? "" : " named ", name);
}

ibv_device_attr Device::attributes() const {
    ibv_device_attr attributes{};
    check(ibv_query_device(get(), &attributes), "ibv_query_device");
    return attributes;
}

ibv_port_attr Device::port() const {
    ibv_port_attr attributes{};
    check(ibv_query_port(get(), port_number, &attributes), "ibv_query_port");
    return attributes;
}

ibv_gid_entry Device::gid(Ip version) const {
    std::vector<ibv_gid_entry> table(port().gid_tbl_len * attributes().phys_port_cnt);
    const auto count = static_cast<int>(ibv_query_gid_table(get(), table.data(), table.size(), 0));
    check(std::max(-count, 0), "ibv_query_gid_table");
    table.resize(count);

    const auto best = std::ranges::max_element(
        table, {}, [&](const ibv_gid_entry& entry) { return merit(entry, version); });
    if (best == table.end() || merit(*best, version) == 0) {
        fail("{} has no IPv{} address", name(), version == Ip::v4 ? 4 : 6);
    }
    return *best;
}

} // namespace verbs
