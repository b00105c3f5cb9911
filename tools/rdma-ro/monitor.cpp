// SPDX-License-Identifier: GPL-2.0-or-later
#include "monitor.h"

#include "machine.h"

#include <nlohmann/json.hpp>

namespace rdma_ro {

using nlohmann::json;
using namespace std::chrono_literals;

namespace {

json property(const std::string& name) {
    return {{"path", "/machine/peripheral/" + std::string(device_id)}, {"property", name}};
}

json setting(const std::string& name, const json& value) {
    json arguments = property(name);
    arguments["value"] = value;
    return arguments;
}

} // namespace

Monitor::Monitor(Fd socket)
    : writer_(socket.duplicate()), lines_(std::bind_front(&Monitor::receive, this), SIZE_MAX),
      reader_(std::move(socket), std::bind_front(&LineSplitter::add, &lines_)) {
    send("qmp_capabilities", json::object());
}

void Monitor::send(const char* command, const json& arguments) {
    writer_.write(json{{"execute", command}, {"arguments", arguments}}.dump());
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
    } else if (message.contains("event")) {
        events_.insert(message["event"].get<std::string>());
    }
}

// Waits for the replies to all commands sent so far. Returns nothing if QEMU has ended.
std::optional<Words> Monitor::take_replies() {
    if (!wait_until([this] { return unanswered_ == 0 || reader_.ended(); }, 30s)) {
        throw std::runtime_error("QEMU does not answer");
    }
    return unanswered_ == 0 ? std::optional(std::exchange(replies_, {})) : std::nullopt;
}

std::optional<DeviceState> Monitor::read_device() {
    constexpr std::array names{"profile", "seed", "counters", "findings", "rates"};
    if (!take_replies()) {
        return std::nullopt;
    }
    for (const char* name : names) {
        send("qom-get", property(name));
    }
    send("qom-set", setting("findings", nullptr));
    send("qom-set", setting("rates", nullptr));
    const std::optional<Words> replies = take_replies();
    if (!replies) {
        return std::nullopt;
    }
    json values;
    for (size_t index = 0; index < names.size(); index++) {
        values[names.at(index)] = json::parse(replies->at(index));
    }
    DeviceState state{values["profile"], values["seed"], values["counters"]};
    if (const json& detected = values["findings"]; !detected.is_null()) {
        detected.at("findings").get_to(state.findings);
        detected.at("timeline").get_to(state.timeline);
        detected.at("overflowed").get_to(state.overflowed);
        detected.at("doubts").get_to(state.doubts);
        state.tally = detected.at("tally").get<Tally>();
    }
    for (const json& sample : values["rates"]) {
        state.rates.push_back({sample.at("qpn"), sample.at("time"), sample.at("mbps")});
    }
    return state;
}

void Monitor::await_event(const std::string& name) {
    wait_until([&] { return events_.contains(name) || reader_.ended(); }, 3min);
    if (events_.erase(name) == 0) {
        throw std::runtime_error("QEMU did not report " + name);
    }
}

void Monitor::set_device_property(const std::string& name, const json& value) {
    execute("qom-set", setting(name, value));
}

json Monitor::execute(const char* command, const json& arguments) {
    send(command, arguments);
    const std::optional<Words> replies = take_replies();
    if (!replies) {
        throw std::runtime_error("QEMU has ended");
    }
    return json::parse(replies->back());
}

} // namespace rdma_ro
