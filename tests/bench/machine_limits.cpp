// SPDX-License-Identifier: GPL-2.0-or-later
#include "machine_limits.h"

#include "common/system.h"

#include <isa-l/crc.h>

#include <cstring>
#include <thread>

namespace rdma_ro::bench {
namespace {

constexpr size_t frame_size = 4096;
constexpr size_t message_size = 64 << 10;
constexpr size_t repeats = 5;

} // namespace

Samples socket_limit() {
    constexpr size_t mib = 1024;
    return Samples::of(repeats, [] {
        auto ends = socket_pair();
        const std::jthread reader([fd = ends.second.get()] {
            std::vector<char> buffer(message_size);
            while (read(fd, buffer.data(), buffer.size()) > 0) {
            }
        });
        const Fd writer = std::move(ends.first);
        const std::vector<char> frame(frame_size);
        return mib / seconds_for([&] {
                   for (size_t sent = 0; sent < mib << 20; sent += frame_size) {
                       checked(static_cast<int>(write(writer.get(), frame.data(), frame_size)),
                               "write");
                   }
               });
    });
}

Samples copy_limit() {
    constexpr size_t mib = 4096;
    std::vector<uint8_t> source(message_size, 1), frame(frame_size), target(message_size);
    return Samples::of(repeats, [&] {
        return mib / seconds_for([&] {
                   for (size_t done = 0; done < mib << 20; done += frame_size) {
                       std::memcpy(frame.data(), &source[done % message_size], frame_size);
                       if (crc32_gzip_refl(0, frame.data(), frame_size) ==
                           crc32_gzip_refl(0, frame.data(), frame_size)) {
                           std::memcpy(&target[done % message_size], frame.data(), frame_size);
                       }
                   }
               });
    });
}

} // namespace rdma_ro::bench
