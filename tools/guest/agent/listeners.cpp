// SPDX-License-Identifier: GPL-2.0-or-later
#include "listeners.h"

#include "common/system.h"

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <rdma/rdma_netlink.h>

#include <fstream>
#include <functional>
#include <iterator>
#include <sstream>

namespace rdma_ro {
namespace {

using Names = std::set<std::string>;

// RDMA_CM_LISTEN, which Linux keeps in a private header.
constexpr uint8_t cm_state_listen = 8;

void add_tcp_listeners(const char* table_path, Names& names) {
    constexpr size_t state = 3;
    constexpr size_t inode = 9;
    std::ifstream table(table_path);
    for (std::string line; std::getline(table, line);) {
        std::istringstream stream(line);
        const Words fields(std::istream_iterator<std::string>(stream), {});
        if (fields.size() > inode && fields[state] == "0A") {
            names.insert("tcp " + fields[inode]);
        }
    }
}

// Asks RDMA netlink for a dump, and visits each message of the answer.
void dump(int command, const nlattr* device_index, std::function<void(nlmsghdr*)> visit) {
    const Owned<nl_sock, nl_socket_free> socket(nl_socket_alloc());
    if (const int error = nl_connect(socket.get(), NETLINK_RDMA); error < 0) {
        throw std::runtime_error(std::string("RDMA netlink: ") + nl_geterror(error));
    }
    const auto on_message = [](nl_msg* message, void* visitor) -> int {
        (*static_cast<decltype(visit)*>(visitor))(nlmsg_hdr(message));
        return NL_OK;
    };
    nl_socket_modify_cb(socket.get(), NL_CB_VALID, NL_CB_CUSTOM, on_message, &visit);
    nl_socket_disable_auto_ack(socket.get());
    // A device that has just gone gives an error, and has no listeners.
    if (nl_send_simple(socket.get(), RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, command), NLM_F_DUMP,
                       const_cast<nlattr*>(device_index),
                       device_index != nullptr ? device_index->nla_len : 0) >= 0) {
        nl_recvmsgs_default(socket.get());
    }
}

void add_cm_listeners(const nlattr* table, Names& names) {
    nlattr* entry = nullptr;
    int remaining = 0;
    nla_for_each_attr(entry, static_cast<nlattr*>(nla_data(table)), nla_len(table), remaining) {
        const auto field = [entry](int type) {
            return nla_find(static_cast<nlattr*>(nla_data(entry)), nla_len(entry), type);
        };
        const nlattr* state = field(RDMA_NLDEV_ATTR_RES_STATE);
        const nlattr* number = field(RDMA_NLDEV_ATTR_RES_CM_IDN);
        if (state != nullptr && number != nullptr && nla_get_u8(state) == cm_state_listen) {
            names.insert("rdma_cm " + std::to_string(nla_get_u32(number)));
        }
    }
}

} // namespace

Names listeners() {
    Names names;
    add_tcp_listeners("/proc/net/tcp", names);
    add_tcp_listeners("/proc/net/tcp6", names);
    const auto visit_identifiers = [&](nlmsghdr* message) {
        if (const nlattr* table = nlmsg_find_attr(message, 0, RDMA_NLDEV_ATTR_RES_CM_ID)) {
            add_cm_listeners(table, names);
        }
    };
    dump(RDMA_NLDEV_CMD_GET, nullptr, [&](nlmsghdr* device) {
        dump(RDMA_NLDEV_CMD_RES_CM_ID_GET, nlmsg_find_attr(device, 0, RDMA_NLDEV_ATTR_DEV_INDEX),
             visit_identifiers);
    });
    return names;
}

} // namespace rdma_ro
