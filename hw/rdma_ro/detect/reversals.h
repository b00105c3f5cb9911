// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "detect/pages.h"
#include "detect/sites.h"

namespace rdma_ro::detect {

// Judges a load that may have returned the bytes of an older write, which landed on a newer one.
void judge_reversals(Page& page, const Load& load, Sites& sites, const Machine& machine);

} // namespace rdma_ro::detect
