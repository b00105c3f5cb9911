// SPDX-License-Identifier: GPL-2.0-or-later
#include "arena.h"

#include <algorithm>
#include <cstring>
#include <random>

namespace {

constexpr uint8_t requester_guard = 0xfe;
constexpr uint8_t responder_guard = 0xff;
constexpr size_t payload_starts = 4093;
constexpr size_t longest_payload = 1100 * 1024;

std::vector<uint8_t> make_noise() {
    std::vector<uint8_t> noise(payload_starts + longest_payload);
    std::minstd_rand random;
    std::ranges::generate(noise, [&] { return static_cast<uint8_t>(random() % requester_guard); });
    return noise;
}

void scatter(uint8_t* memory, const Pieces& pieces, Bytes message) {
    for (const auto [offset, length] : pieces) {
        const size_t count = std::min(length, message.size());
        std::copy_n(message.data(), count, memory + offset);
        message = message.subspan(count);
    }
}

} // namespace

Bytes payload(size_t seed, size_t length) {
    static const std::vector<uint8_t> noise = make_noise();
    return Bytes(noise).subspan(seed % payload_starts, length);
}

Arena::Arena(const verbs::Domain& domain, size_t size, unsigned access)
    : region_(domain, size, access), expected_(size) {}

std::vector<ibv_sge> Arena::entries(const Pieces& pieces) const {
    std::vector<ibv_sge> entries;
    for (const auto [offset, length] : pieces) {
        entries.push_back(region_.part(offset, length));
    }
    return entries;
}

void Arena::clear(size_t size, bool is_requester) {
    const uint8_t value = is_requester ? requester_guard : responder_guard;
    std::ranges::fill(region_.bytes().first(size), value);
    std::fill_n(expected_.begin(), size, value);
    cleared_ = size;
}

void Arena::store(const Pieces& pieces, Bytes message) {
    scatter(region_.bytes().data(), pieces, message);
    scatter(expected_.data(), pieces, message);
}

std::vector<uint8_t> Arena::load(const Pieces& pieces, size_t length) const {
    std::vector<uint8_t> message;
    for (const Piece& piece : pieces) {
        const Bytes part =
            region_.bytes().subspan(piece.offset, std::min(piece.length, length - message.size()));
        message.insert(message.end(), part.begin(), part.end());
    }
    return message;
}

void Arena::verify(const Pieces& pieces, Bytes message) {
    scatter(expected_.data(), pieces, message);
    for (const auto [offset, length] : pieces) {
        compare(offset - guard, offset + length + guard);
    }
}

void Arena::compare(size_t begin, size_t end) const {
    const uint8_t* actual = region_.bytes().data();
    if (memcmp(actual + begin, expected_.data() + begin, end - begin) == 0) {
        return;
    }
    for (size_t offset = begin; offset < end; ++offset) {
        if (const uint8_t byte = actual[offset]; byte != expected_[offset]) {
            verbs::fail("the byte at offset {:#x} is {:#04x}, not {:#04x}", offset, byte,
                        expected_[offset]);
        }
    }
    verbs::fail("bytes between offsets {:#x} and {:#x} came late", begin, end);
}
