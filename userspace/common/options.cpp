// SPDX-License-Identifier: GPL-2.0-or-later
#include "options.h"

#include <CLI/CLI.hpp>

namespace verbs {
namespace {

// CLI11 alone would read 010 as eight.
CLI::Validator from_one_to(unsigned most) {
    const auto drop_zeros = [](std::string& text) {
        text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
        return std::string();
    };
    return CLI::Validator(drop_zeros, "") & CLI::Range(1U, most);
}

struct AddOption {
    CLI::App& app;
    const OwnOption& own;

    void operator()(bool* flag) const { app.add_flag(own.name, *flag, own.description); }
    void operator()(unsigned* number) const {
        add(*number)->transform(from_one_to(own.most))->capture_default_str();
    }
    void operator()(std::vector<unsigned>* numbers) const {
        add(*numbers)->transform(from_one_to(own.most))->delimiter(',')->allow_extra_args(false);
    }
    void operator()(std::string* word) const { add(*word)->check(CLI::IsMember(own.choices)); }

    template <typename Value>
    CLI::Option* add(Value& value) const {
        return app.add_option(own.name, value, own.description)->required(own.name[0] != '-');
    }
};

} // namespace

Options parse_options(int argc, char** argv, const char* description,
                      const std::vector<OwnOption>& own) {
    Options options;
    CLI::App app(description);
    for (const OwnOption& option : own) {
        std::visit(AddOption{app, option}, option.value);
    }
    auto* server = app.add_option("server", options.server,
                                  "The server's address. Without it, this is the server");
    app.add_option("-d,--device", options.device, "The RDMA device (default: the first)");
    app.add_option("-p,--port", options.port, "The server's TCP port")
        ->check(CLI::Range(1, 65535))
        ->capture_default_str();
    app.add_flag("--loopback", options.loopback, "Run both sides here, as two threads")
        ->excludes(server);
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        std::exit(app.exit(error) == 0 ? 0 : 2);
    }
    return options;
}

} // namespace verbs
