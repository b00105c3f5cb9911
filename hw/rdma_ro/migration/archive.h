// SPDX-License-Identifier: GPL-2.0-or-later
// Reads or writes fields in sequence, lowest byte first. The same calls do both, so one function
// describes a thing for saving and for loading, and the two cannot drift apart.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/fifo.h"
#include "base/require.h"
#include "base/types.h"

namespace rdma_ro::migration {

class Archive {
public:
    // Takes or fills the buffer. False if the stream has ended or failed.
    using Channel = std::function<bool(Buffer)>;
    enum class Direction { save, load };

    Archive(Direction direction, Channel channel)
        : direction_(direction), channel_(std::move(channel)) {}

    bool loading() const { return direction_ == Direction::load; }

    // The version of the part that is being saved or loaded. A field that was added in version 2
    // is described under `if (archive.version() >= 2)`.
    uint32_t version() const { return version_; }

    // A part that has its own version, so that it can grow while older streams still load. In the
    // stream it is its version, its length in bytes, and then all that describe() names.
    template <typename Describe>
    void part(uint32_t newest_version, Describe describe) {
        version_ = newest_version;
        uint64_t length = loading() ? 0 : length_of(describe);
        plain(version_, length);
        require(version_ >= 1 && version_ <= newest_version,
                "the version of a part is unknown to this release");
        const uint64_t start = position_;
        describe();
        require(position_ - start == length, "a part has the wrong length");
    }

    void bytes(Buffer buffer) {
        require(buffer.empty() || channel_(buffer), "the stream ends early");
        position_ += buffer.size();
    }

    // For numbers and the structures of the ABI, in which any bits are a valid value.
    template <typename... T>
    void plain(T&... values) {
        static_assert(((!std::is_enum_v<T> && !std::is_same_v<T, bool>) && ...));
        (bytes(buffer_of(values)), ...);
    }

    template <typename T>
    void choice(T& value, T first, T last) {
        auto number = static_cast<uint8_t>(value);
        plain(number);
        require(number >= static_cast<uint8_t>(first) && number <= static_cast<uint8_t>(last),
                "a field has no such value");
        value = static_cast<T>(number);
    }

    template <typename... T>
    void flags(T&... values) {
        (choice(values, false, true), ...);
    }

    // The length of a list: `size` when saving, and what the stream says when loading.
    size_t count(size_t size, size_t most) {
        auto number = static_cast<uint32_t>(size);
        plain(number);
        require(number <= most, "a list is too long");
        return number;
    }

    // The list grows as its bytes arrive, so that a false count cannot make it take much memory.
    template <typename T>
    void list(std::vector<T>& items, size_t most) {
        const size_t size = count(items.size(), most);
        for (size_t done = 0; done < size;) {
            const size_t part = std::min(size - done, page_size);
            items.resize(std::max(items.size(), done + part));
            bytes({reinterpret_cast<uint8_t*>(&items[done]), part * sizeof(T)});
            done += part;
        }
    }

    template <typename T, typename Describe>
    void list(Fifo<T>& items, size_t most, Describe describe) {
        const size_t size = count(items.size(), most);
        for (size_t i = 0; i < size; ++i) {
            describe(*this, loading() ? items.push({}) : items[i]);
        }
    }

    template <typename T, typename Describe>
    void optional(std::optional<T>& item, Describe describe) {
        if (count(item ? 1 : 0, 1) == 1) {
            describe(*this, loading() ? item.emplace(T{}) : *item);
        }
    }

private:
    // A dry run, since a channel cannot go back to fill a length in.
    template <typename Describe>
    uint64_t length_of(Describe describe) {
        const uint64_t start = position_;
        Channel real = std::exchange(channel_, [](Buffer) { return true; });
        describe();
        channel_ = std::move(real);
        return position_ - start;
    }

    Direction direction_;
    Channel channel_;
    uint32_t version_ = 1;
    uint64_t position_ = 0;
};

inline constexpr auto as_plain = [](Archive& archive, auto& value) { archive.plain(value); };

} // namespace rdma_ro::migration
