// SPDX-License-Identifier: GPL-2.0-or-later
#include "monitor.h"

#include "machine.h"

#include <nlohmann/json.hpp>

namespace rdma_ro {

using nlohmann::json;
using namespace std::chrono_literals;

Monitor::Monitor(Fd socket)
    : writer_(socket.duplicate()), lines_(std::bind_front(&Monitor::receive, this)),
      reader_(std::move(socket), std::bind_front(&LineSplitter::add, &lines_)) {
    send({{"execute", "qmp_capabilities"}});
}

void Monitor::send(const json& command) {
    writer_.write(command.dump());
    unanswered_++;
}

void Monitor::receive(std::string_view line) {
    const json message = json::parse(line);
    if (message.contains("error")) {
        throw std::runtime_error("QEMU: " + message["error"].value("desc", ""));
    }
    if (message.contains("return")) {
        replies_.push_back(message["return"].dump());
        unanswered_--;
    } else if (message.value("event", "") == "SHUTDOWN") {
        guest_down_ = true;
    }
}

std::optional<DeviceState> Monitor::read_device() {
    const std::string path = "/machine/peripheral/" + std::string(device_id);
    for (const char* property : {"profile", "seed", "counters"}) {
        send({{"execute", "qom-get"}, {"arguments", {{"path", path}, {"property", property}}}});
    }
    if (!wait_until([this] { return unanswered_ == 0 || reader_.ended(); }, 30s)) {
        throw std::runtime_error("QEMU does not answer");
    }
    if (unanswered_ != 0) {
        return std::nullopt;
    }
    const Words replies = std::exchange(replies_, {});
    const auto last = replies.end();
    return DeviceState{json::parse(last[-3]), json::parse(last[-2]), json::parse(last[-1])};
}

} // namespace rdma_ro
