// SPDX-License-Identifier: GPL-2.0-or-later
#include "modules.h"

#include "common/system.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>

namespace rdma_ro {
namespace {

// Spaces between double quotes do not end a word. What follows "--" is for init.
Words kernel_arguments() {
    Words words{""};
    bool quoted = false;
    for (const char character : read_file("/proc/cmdline")) {
        quoted ^= character == '"';
        if (quoted || g_ascii_isspace(character) == FALSE) {
            words.back() += character;
        } else {
            words.emplace_back();
        }
    }
    words.erase(std::ranges::find(words, "--"), words.end());
    return words;
}

// To the kernel, a dash in a name is an underscore.
std::string canonical_name(std::string name) {
    std::ranges::replace(name, '-', '_');
    return name;
}

std::string parameters_of(const std::string& module) {
    static const Words arguments = kernel_arguments();
    const std::string prefix = canonical_name(module) + ".";
    std::string parameters;
    for (const std::string& word : arguments) {
        const size_t quote = word.starts_with('"') ? 1 : 0;
        if (canonical_name(word.substr(quote, prefix.size())) == prefix) {
            parameters += word.substr(0, quote) + word.substr(quote + prefix.size()) + " ";
        }
    }
    return parameters;
}

} // namespace

void load_module(const std::filesystem::path& file) {
    std::string name = file.stem();
    if (const size_t digits = name.find_first_not_of("0123456789"); name[digits] == '-') {
        name.erase(0, digits + 1);
    }
    const std::string parameters = parameters_of(name);
    const Fd module(checked(open(file.c_str(), O_RDONLY | O_CLOEXEC), file));
    checked(static_cast<int>(syscall(SYS_finit_module, module.get(), parameters.c_str(), 0)),
            "cannot load " + name + " " + parameters);
}

} // namespace rdma_ro
