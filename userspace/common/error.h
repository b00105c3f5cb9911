// SPDX-License-Identifier: GPL-2.0-or-later
// Every failure is an exception that names its cause.
#pragma once

#include <cerrno>
#include <fmt/core.h>
#include <stdexcept>
#include <system_error>

namespace verbs {

template <typename... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// For a call that returns 0 or an error number.
inline void check(int error, const char* call) {
    if (error != 0) {
        throw std::system_error(error, std::generic_category(), call);
    }
}

[[noreturn]] inline void fail_by_errno(const char* call) {
    throw std::system_error(errno, std::generic_category(), call);
}

// For a call that sets errno.
inline void check_errno(bool succeeded, const char* call) {
    if (!succeeded) {
        fail_by_errno(call);
    }
}

} // namespace verbs
