// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/error.h"

template <typename Value>
void expect_equal(const char* what, Value actual, std::type_identity_t<Value> expected) {
    if (actual != expected) {
        verbs::fail("{} is {}, not {}", what, +actual, +expected);
    }
}

// Adds the name of the case to the message of its failure.
template <typename Body, typename... Arguments>
void in_case(Body body, fmt::format_string<Arguments...> name, Arguments&&... arguments) {
    try {
        body();
    } catch (const std::exception& error) {
        verbs::fail("{}: {}", fmt::format(name, std::forward<Arguments>(arguments)...),
                    error.what());
    }
}

// The body makes a call that fails with this error number.
template <typename Body>
void expect_refusal(const char* what, int number, Body body) {
    try {
        body();
    } catch (const std::system_error& error) {
        in_case([&] { expect_equal("the error number", error.code().value(), number); }, "{}",
                what);
        return;
    }
    verbs::fail("{} was not refused", what);
}
