// SPDX-License-Identifier: GPL-2.0-or-later
// The guest's packages come through the proxy in the host's apt configuration.
#include "harness/command.h"
#include "harness/text.h"

#include <fmt/core.h>
#include <netinet/in.h>

namespace rdma_ro::test {
namespace {

// The proxy is a socket that does not listen, so the download fails at once, and names it.
TEST(Proxy, OfTheHostsAptServesTheGuestsDownload) {
    const Fd proxy(checked(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    checked(bind(proxy.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
    checked(getsockname(proxy.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
    const std::string place = fmt::format("127.0.0.1:{}", ntohs(address.sin_port));

    const std::filesystem::path parts = new_folder("apt.conf.d"), folder = new_folder();
    write_file(parts / "proxy", fmt::format("Acquire::http::Proxy \"http://{0}\";\n"
                                            "Acquire::https::Proxy \"http://{0}\";\n",
                                            place));
    write_file(folder / "apt.conf", fmt::format("Dir::Etc::Parts \"{}\";\n", parts.native()));
    Program download({"env", "APT_CONFIG=" + (folder / "apt.conf").native(), "bash", "-c",
                      R"(. "$0"; bootstrap_suite --format=null --aptopt='Acquire::Retries "0"')",
                      source_path("tools/build/common.sh")},
                     folder);
    EXPECT_NE(download.wait(), 0);
    EXPECT_TRUE(contains(download.error(), place));
}

} // namespace
} // namespace rdma_ro::test
