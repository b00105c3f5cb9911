// SPDX-License-Identifier: GPL-2.0-or-later
// Fields in sequence, lowest byte first. One function describes a thing for saving and for loading.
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

    void bytes(Buffer buffer) {
        require(buffer.empty() || channel_(buffer), "the stream ends early");
    }

    // Numbers, and structures of the ABI: any bits are a value.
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

    size_t count(size_t size, size_t most) {
        auto number = static_cast<uint32_t>(size);
        plain(number);
        require(number <= most, "a list is too long");
        return number;
    }

    // Memory is taken as the stream delivers, and not as it promises.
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
    Direction direction_;
    Channel channel_;
};

inline constexpr auto as_plain = [](Archive& archive, auto& value) { archive.plain(value); };

} // namespace rdma_ro::migration
