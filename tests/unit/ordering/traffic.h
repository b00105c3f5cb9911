// SPDX-License-Identifier: GPL-2.0-or-later
// Random work between two queue pairs. Each request gets memory that no other uses, so that the
// checker can be told which key any byte must come through.
#pragma once

#include <set>

#include "ordering/recorder.h"
#include "sim/chance.h"
#include "sim/verbs.h"

namespace rdma_ro::sim {

// One node's memory, registered both ways.
class Arena {
public:
    Arena(Node& owner, Recorder& its_recorder);

    // Unused memory under either key.
    rdma_ro_sge take(Chance& chance, size_t length, size_t alignment = 1);
    // Tells the checker that a message will fill these.
    void expect(const std::vector<rdma_ro_sge>& sges, size_t mtu,
                checker::Target::Use use = checker::Target::Use::data);
    bool is_relaxed(const rdma_ro_sge& sge) const { return sge.key == relaxed.key; }

    Node& node;
    Recorder& recorder;
    Region relaxed;
    Region strict;
    Region source;

private:
    size_t used_ = 0;
};

class Connection {
public:
    static constexpr uint32_t depth = 64;

    Connection(Network& network, Chance& chance, Arena& first, Arena& second, QpOptions options);

    // A few requests in either direction. They need no command, so a stopped device can take them.
    void post_some();
    // A WRITE through a window or a fast key that is made for it and then invalidated.
    void write_through_passing_key();
    void arm();
    // Runs the network until every request has completed. Throws if one fails or never does.
    void finish();

    std::set<uint8_t> completed_opcodes;

private:
    struct End {
        Arena* arena;
        Qp qp;
        uint32_t handle = 0;
        uint32_t posted = 0;
        uint32_t completed = 0;
    };

    uint8_t choose_opcode();
    size_t choose_length();
    std::vector<rdma_ro_sge> scatter(Arena& arena, size_t length);
    Work make_work(End& from, End& to);
    void add_payload(Work& work, End& from, End& to);
    void add_word(Work& work, End& from, End& to);
    void post(End& from, const std::vector<Work>& list);
    bool poll(End& end);

    Network& network_;
    Chance& chance_;
    QpOptions options_;
    std::array<End, 2> ends_;
    // After a loss an unreliable message fills the buffer of another, so all have one length.
    size_t unreliable_length_;
};

} // namespace rdma_ro::sim
