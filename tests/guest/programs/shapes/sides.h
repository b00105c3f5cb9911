// SPDX-License-Identifier: GPL-2.0-or-later
// The two sides, in steps, so that one thread can take turns at both.
#pragma once

#include "common/program.h"
#include "plan.h"

namespace shapes {

// Where the receiver wants things written.
struct Targets {
    verbs::Remote data, relaxed_flag, strict_flag;
};

class Sender {
public:
    Sender(const verbs::Side& side, const Plan& plan);

    void post(unsigned message);
    void finish(unsigned message);

private:
    void submit(const verbs::Request& request);

    verbs::Peer& peer_;
    const Plan& plan_;
    verbs::Region source_, flag_, scratch_;
    verbs::Connection link_;
    Targets targets_;
    unsigned outstanding_ = 0;
};

class Receiver {
public:
    Receiver(const verbs::Side& side, const Plan& plan);

    void prepare(unsigned message);
    void take(unsigned message);
    // Prints how many messages were wrong. In the fixed form, any is an error.
    void report() const;

private:
    void await_notice(unsigned message);
    void await_byte(const verbs::Region& region, size_t offset, unsigned message) const;
    void await_peer();
    void poll_until(const char* what, auto condition) const;
    bool read_matches();

    verbs::Peer& peer_;
    const Plan& plan_;
    const Shape& shape_;
    verbs::Region data_, relaxed_flag_, strict_flag_, scratch_;
    verbs::Connection link_;
    std::vector<uint8_t> expected_, copy_;
    unsigned wrong_ = 0;
};

} // namespace shapes
