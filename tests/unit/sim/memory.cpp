// SPDX-License-Identifier: GPL-2.0-or-later
#include "sim/memory.h"

#include <cstring>

namespace rdma_ro::sim {
namespace {

constexpr uint64_t base = 0x1'0000'0000;
constexpr uint64_t spacing = 2 * page_size;

} // namespace

uint64_t Memory::allocate_page() {
    pages_.push_back(std::make_unique<std::array<uint8_t, page_size>>());
    return base + (pages_.size() - 1) * spacing;
}

Buffer Memory::at(uint64_t address, size_t size) {
    const uint64_t index = (address - base) / spacing;
    if (address < base || index >= pages_.size() || address % spacing + size > page_size) {
        return {};
    }
    return Buffer(*pages_[index]).subspan(address % spacing, size);
}

std::optional<uint64_t> Memory::ram_offset(uint64_t address) {
    if (at(address, 1).empty()) {
        return std::nullopt;
    }
    return (address - base) / spacing * page_size + address % page_size;
}

Pages::Pages(Memory& memory, size_t size)
    : memory_(&memory), pages_(blocks_spanned(0, size, page_size)) {
    std::ranges::generate(pages_, [&] { return memory.allocate_page(); });
}

rdma_ro_pages Pages::list() const {
    uint64_t next = 0;
    for (size_t chunks = blocks_spanned(0, pages_.size(), RDMA_RO_CHUNK_PAGES); chunks-- > 0;) {
        const std::span rest = std::span(pages_).subspan(chunks * RDMA_RO_CHUNK_PAGES);
        rdma_ro_page_chunk chunk{.next = next};
        std::copy_n(rest.begin(), std::min<size_t>(rest.size(), RDMA_RO_CHUNK_PAGES), chunk.page);
        next = memory_->allocate_page();
        std::memcpy(memory_->at(next, page_size).data(), &chunk, page_size);
    }
    return {next, static_cast<uint32_t>(pages_.size())};
}

Data Pages::read(size_t offset, size_t size) const {
    Data data(size);
    for (size_t done = 0; done < size;) {
        const size_t part = std::min(size - done, page_size - (offset + done) % page_size);
        std::memcpy(&data[done], memory_->at(bus_address(offset + done), part).data(), part);
        done += part;
    }
    return data;
}

void Pages::write(size_t offset, Bytes bytes) const {
    for (size_t done = 0; done < bytes.size();) {
        const size_t part = std::min(bytes.size() - done, page_size - (offset + done) % page_size);
        std::memcpy(memory_->at(bus_address(offset + done), part).data(), &bytes[done], part);
        done += part;
    }
}

Data pattern(size_t size, uint64_t seed) {
    Data data(size + sizeof seed);
    for (size_t i = 0; i < size; i += sizeof seed) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        const uint64_t word = (seed ^ seed >> 29) | 0x0101010101010101;
        std::memcpy(&data[i], &word, sizeof word);
    }
    data.resize(size);
    return data;
}

} // namespace rdma_ro::sim
