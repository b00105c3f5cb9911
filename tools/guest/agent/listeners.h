// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <set>
#include <string>

namespace rdma_ro {

// Every TCP socket and rdma_cm identifier that listens, each under a name that no other has had.
std::set<std::string> listeners();

} // namespace rdma_ro
