// SPDX-License-Identifier: GPL-2.0-or-later
// The frame of a test program that needs only one adapter.
#pragma once

#include "common/queue_pair.h"
#include "expect.h"

struct Case {
    const char* name;
    void (*body)(const verbs::Domain&);
};

// Names each case that passes, and stops at the first that fails. Returns the exit status.
inline int run_suite(std::initializer_list<Case> cases) try {
    setlinebuf(stdout);
    const verbs::Device device;
    const verbs::Domain domain(device);
    for (const Case& each : cases) {
        in_case([&] { each.body(domain); }, "{}", each.name);
        fmt::print("passed: {}\n", each.name);
    }
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, error.what());
    return 1;
}

// A queue pair that talks to itself.
struct Loop {
    explicit Loop(const verbs::Domain& domain, const verbs::QueuePairOptions& options = {})
        : sends(domain.device(), static_cast<int>(options.depth)),
          receives(domain.device(), static_cast<int>(options.depth)),
          qp(domain, sends.get(), receives.get(), options) {
        qp.connect(qp.local());
    }

    verbs::CompletionQueue sends;
    verbs::CompletionQueue receives;
    verbs::QueuePair qp;
};
