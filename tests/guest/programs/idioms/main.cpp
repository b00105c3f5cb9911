// SPDX-License-Identifier: GPL-2.0-or-later
// Correct ways to read memory that is being written, which the detector must let pass: idioms NAME.
#include "../names.h"
#include "idioms.h"

#include <map>

using namespace idioms;

namespace {

const std::map<std::string, void (*)(const Side&)> all_idioms{
    {"flag", poll_a_flag},
    {"header_footer", poll_header_then_footer},
    {"lines", poll_every_line},
    {"event_loop", look_once_in_each_turn},
    {"compare_and_swap", wait_by_compare_and_swap},
    {"sleep", sleep_a_second},
    {"checksum", retry_on_a_checksum},
    {"fast_path", validate_once_then_retry},
    {"sampler", sample_and_drop_torn_data},
    {"strlen", measure_a_string_beside_a_write},
    {"fork", fork_during_a_read},
    {"sentinel", spin_until_a_strict_stop},
    {"broken_sentinel", spin_until_a_relaxed_stop},
};

std::string name;

} // namespace

int main(int argc, char** argv) {
    return verbs::run(argc, argv, "Reads memory that is being written.",
                      [](const Side& side) { all_idioms.at(name)(side); },
                      {{"idiom", "How to read", &name, 0, names_in(all_idioms)}});
}
