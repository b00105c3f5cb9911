// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "error.h"

#include <memory>

namespace verbs {

// Owns what a C library created.
template <typename Object, auto destroy>
class Handle {
public:
    Handle() = default;
    Handle(Object* created, const char* call) : object_(created) {
        check_errno(created != nullptr, call);
    }

    Object* get() const { return object_.get(); }
    Object* operator->() const { return get(); }

private:
    struct Destroy {
        void operator()(Object* object) const { destroy(object); }
    };

    std::unique_ptr<Object, Destroy> object_;
};

} // namespace verbs
