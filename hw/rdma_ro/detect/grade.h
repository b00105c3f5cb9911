// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "detect/stale_reads.h"

namespace rdma_ro::detect {

// Adds the verdict on a read that has ended, unless it was harmless. A finding becomes `excuse`.
void judge(const StaleRead& read, Grade excuse, Verdicts& verdicts);

} // namespace rdma_ro::detect
