// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <set>
#include <string>

namespace rdma_ro {

// Every listening TCP socket and rdma_cm ID. Each has a unique name, so comparing two results shows
// whether a new listener has appeared.
std::set<std::string> listeners();

} // namespace rdma_ro
