// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/settings.h"

#include <bit>
#include <cstdio>
#include <cstring>
#include <string>
#include <type_traits>

namespace {

// The allowed values of a field of type T. A row whose type and values disagree does not compile.
template <typename T>
struct ValuesOf {
    RdmaRoSettingValues values;
};

struct AnyEnum;

template <typename T>
constexpr RdmaRoSettingValues
for_field(const ValuesOf<std::conditional_t<std::is_enum_v<T>, AnyEnum, T>>& allowed) {
    static_assert(!std::is_enum_v<T> || sizeof(T) == sizeof(int), "QEMU takes an enum as an int");
    return allowed.values;
}

// The words that rows use.
constexpr bool live = true;
constexpr bool fixed = false;
constexpr ValuesOf<bool> on_off{{RDMA_RO_SETTING_BOOL}};
constexpr ValuesOf<uint64_t> any_uint64{{RDMA_RO_SETTING_UINT64}};
constexpr ValuesOf<double> probability{{RDMA_RO_SETTING_DOUBLE, 0, 1}};

constexpr ValuesOf<uint32_t> range(uint32_t min, uint32_t max) {
    return {{RDMA_RO_SETTING_UINT32, min, max}};
}

constexpr ValuesOf<uint32_t> powers_of_two(uint32_t min, uint32_t max) {
    return {{.type = RDMA_RO_SETTING_UINT32, .min = min, .max = max, .powers_of_two = true}};
}

constexpr ValuesOf<AnyEnum> one_of(auto... names) {
    return {{.type = RDMA_RO_SETTING_ENUM, .max = sizeof...(names) - 1, .names = {names...}}};
}

bool allows(const RdmaRoSettingValues& values, const void* field) {
    if (values.type == RDMA_RO_SETTING_BOOL || values.type == RDMA_RO_SETTING_UINT64) {
        return true;
    }
    if (values.type == RDMA_RO_SETTING_DOUBLE) {
        const double value = *static_cast<const double*>(field);
        return value >= values.min && value <= values.max; // false for a NaN
    }
    uint32_t value = 0;
    std::memcpy(&value, field, sizeof value);
    return value >= values.min && value <= values.max &&
           (!values.powers_of_two || std::has_single_bit(value));
}

// "from 1 to 10", or "4, 8 or 16".
std::string describe(const RdmaRoSettingValues& values) {
    const std::string max = std::to_string(values.max);
    std::string text = std::to_string(values.min);
    if (!values.powers_of_two) {
        return "from " + text + " to " + max;
    }
    for (uint32_t value = 2 * values.min; value < values.max; value *= 2) {
        text += ", " + std::to_string(value);
    }
    return text + " or " + max;
}

} // namespace

constinit const RdmaRoSettings rdma_ro_default_settings{};

// clang-format off
#define ROW(type, path, name, initial, allowed, is_live, help) \
    {name, help, offsetof(RdmaRoSettings, path), is_live, for_field<type>(allowed)},
#define CONGESTION_ROW(type, field, ...) ROW(type, congestion.field, __VA_ARGS__)
#define LINK_ROW(type, field, ...) ROW(type, link.field, __VA_ARGS__)

constinit const RdmaRoSettingInfo rdma_ro_setting_table[] = {
    RDMA_RO_ORDERING_SETTINGS(ROW)
    RDMA_RO_CONGESTION_SETTINGS(CONGESTION_ROW)
    RDMA_RO_LINK_SETTINGS(LINK_ROW)
    {},
};
// clang-format on

bool rdma_ro_check_setting(const RdmaRoSettingInfo* info, const RdmaRoSettings* settings,
                           RdmaRoSettingError* error) {
    if (allows(info->values, rdma_ro_setting_field(info, settings))) {
        return true;
    }
    std::snprintf(error->text, sizeof error->text, "'%s' must be %s", info->name,
                  describe(info->values).c_str());
    return false;
}

bool rdma_ro_check_settings(const RdmaRoSettings* settings, RdmaRoSettingError* error) {
    for (const RdmaRoSettingInfo* info = rdma_ro_setting_table; info->name != nullptr; ++info) {
        if (!rdma_ro_check_setting(info, settings, error)) {
            return false;
        }
    }
    return true;
}
