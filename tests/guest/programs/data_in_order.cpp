// SPDX-License-Identifier: GPL-2.0-or-later
// Prints what ibv_query_qp_data_in_order promises.
#include "suite.h"

namespace {

void print_promises(const verbs::Domain& domain) {
    const Loop loop(domain);
    for (const auto& [name, opcode] : {std::pair{"WRITE", IBV_WR_RDMA_WRITE},
                                       {"SEND", IBV_WR_SEND},
                                       {"READ", IBV_WR_RDMA_READ}}) {
        const int whole = ibv_query_qp_data_in_order(loop.qp.get(), opcode, 0);
        const int capabilities = ibv_query_qp_data_in_order(loop.qp.get(), opcode,
                                                            IBV_QUERY_QP_DATA_IN_ORDER_RETURN_CAPS);
        fmt::print("{}: in order {}, capabilities {}\n", name, whole, capabilities);
    }
}

} // namespace

int main() {
    return run_suite({{"the query", print_promises}});
}
