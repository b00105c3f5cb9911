// SPDX-License-Identifier: GPL-2.0-or-later
// A finding or a doubt in words.
#pragma once

#include "finding.h"

#include <string_view>

namespace rdma_ro {

// Text from a guest or a user, as valid UTF-8 with no control character but tab and newline.
std::string printable(std::string_view text);
// Any text, as the content of an element or an attribute.
std::string xml_escaped(std::string_view text);

std::string headline(const Finding& finding);
std::string describe(const WriteRecord& write);
// Why the detector could not decide.
std::string_view reason_for(const Finding& doubt);
// Both accesses, the rule that allows this, and the usual fix. The last line is the headline, after
// "SUMMARY: ".
std::string full_report(const Finding& finding, std::string_view guest);

} // namespace rdma_ro
