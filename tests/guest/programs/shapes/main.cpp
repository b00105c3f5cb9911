// SPDX-License-Identifier: GPL-2.0-or-later
// A few ordering bugs, each in the many shapes that programs give it: shapes BUG SHAPE FORM.
// The server receives. Wrong data is no error to a broken form, unless its shape is to abort.
#include "../names.h"
#include "sides.h"

#include <sys/wait.h>
#include <unistd.h>

#include <future>

using namespace verbs;
using namespace shapes;

namespace {

// The barriers say that the buffer is free, and at last that the queue pairs can go.
void receive(const Side& side, const Plan& plan) {
    Receiver receiver(side, plan);
    for (unsigned message = 0; message < plan.shape.messages; ++message) {
        receiver.prepare(message);
        side.peer.barrier();
        receiver.take(message);
    }
    side.peer.barrier();
    receiver.report();
}

void send(const Side& side, const Plan& plan) {
    Sender sender(side, plan);
    for (unsigned message = 0; message < plan.shape.messages; ++message) {
        side.peer.barrier();
        sender.post(message);
        sender.finish(message);
    }
    side.peer.barrier();
}

void run_one_side(const Options& options, Peer peer, bool is_server, const Plan& plan) {
    const Device device(options.device);
    const Domain domain(device);
    (is_server ? receive : send)({device, domain, peer, is_server}, plan);
}

void run_as_processes(const Options& options, const Plan& plan) {
    std::optional ends = Peer::pair();
    const pid_t child = fork();
    check_errno(child >= 0, "fork");
    Peer peer = std::move(child != 0 ? ends->first : ends->second);
    ends.reset();
    run_one_side(options, std::move(peer), child != 0, plan);
    if (int status = 0; child != 0 && (waitpid(child, &status, 0) != child || status != 0)) {
        fail("the sender failed");
    }
}

// The sender's completion comes last, since on one adapter it would prove that the data has landed.
void run_in_one_thread(const Options& options, const Plan& plan) {
    const Device device(options.device);
    const Domain domain(device);
    std::pair<Peer, Peer> ends = Peer::pair();
    // Only connecting takes a second thread.
    auto connecting = std::async(std::launch::async, [&] {
        return std::make_unique<Sender>(Side{device, domain, ends.second, false}, plan);
    });
    Receiver receiver({device, domain, ends.first, true}, plan);
    const std::unique_ptr<Sender> sender = connecting.get();
    for (unsigned message = 0; message < plan.shape.messages; ++message) {
        receiver.prepare(message);
        sender->post(message);
        receiver.take(message);
        sender->finish(message);
    }
    receiver.report();
}

} // namespace

int main(int argc, char** argv) try {
    std::string bug, shape, form;
    bool processes = false;
    const Options options = parse_options(
        argc, argv,
        "An ordering bug in one of its shapes. With --loopback, one thread does it all.",
        {{"bug", "How the receiver learns of a message", &bug, 0, names_in(bugs)},
         {"shape", "What else the program does", &shape, 0, names_in(all_shapes)},
         {"form", "With the mistake, or with its fix", &form, 0, {"broken", "fixed"}},
         {"--processes", "Run both sides here, as two processes", &processes}});
    const Plan plan{bugs.at(bug), all_shapes.at(shape), form == "broken"};
    if (plan.bug.broken == Notice::tcp && (processes || options.loopback)) {
        fail("on one adapter, the sender's completion does prove that the data has landed");
    }

    if (processes) {
        run_as_processes(options, plan);
    } else if (options.loopback) {
        run_in_one_thread(options, plan);
    } else if (options.server.empty()) {
        run_one_side(options, Peer::accept(options.port), true, plan);
    } else {
        run_one_side(options, Peer::connect(options.server, options.port), false, plan);
    }
} catch (const std::exception& error) {
    fmt::print(stderr, "shapes: {}\n", error.what());
    return 1;
}
