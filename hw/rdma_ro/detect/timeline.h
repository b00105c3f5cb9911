// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <deque>

#include "base/observer.h"

namespace rdma_ro::detect {

struct TimedWrite {
    Write write;
    Time issued;
    Time landed = never;
};

// One adapter's most recent writes, in the order of their serials, which must be consecutive.
class Timeline {
public:
    static constexpr size_t full_length = 256;

    void add(const Write& write, Time now) {
        if (writes_.size() == full_length) {
            writes_.pop_front();
        }
        writes_.push_back({write, now});
    }

    void land(uint64_t serial, Time now) {
        if (!writes_.empty() && serial - writes_.front().write.serial < writes_.size()) {
            writes_[serial - writes_.front().write.serial].landed = now;
        }
    }

    const std::deque<TimedWrite>& writes() const { return writes_; }

    Timeline last(size_t count) const {
        Timeline end;
        end.writes_.assign(writes_.end() - static_cast<ptrdiff_t>(std::min(count, writes_.size())),
                           writes_.end());
        return end;
    }

private:
    std::deque<TimedWrite> writes_;
};

} // namespace rdma_ro::detect
