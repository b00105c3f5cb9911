// SPDX-License-Identifier: GPL-2.0-or-later
#include "interface.h"

#include <arpa/inet.h>
#include <linux/ipv6.h>
#include <sys/ioctl.h>

#include <bit>

namespace rdma_ro {
namespace {

Fd control_socket(int family) {
    return Fd(checked(socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket"));
}

sockaddr ipv4_address(const std::string& text) {
    return std::bit_cast<sockaddr>(
        sockaddr_in{.sin_family = AF_INET, .sin_addr = {inet_addr(text.c_str())}});
}

} // namespace

Interface::Interface(std::string_view name) : socket_(control_socket(AF_INET)) {
    name.copy(request_.ifr_name, IFNAMSIZ - 1);
}

void Interface::change(unsigned long operation, const char* what) {
    checked(ioctl(socket_.get(), operation, &request_),
            std::string(what) + " of " + request_.ifr_name);
}

void Interface::rename(std::string_view name) {
    request_.ifr_newname[name.copy(request_.ifr_newname, IFNAMSIZ - 1)] = 0;
    change(SIOCSIFNAME, "the name");
    *this = Interface(name);
}

void Interface::set_mtu(int mtu) {
    request_.ifr_mtu = mtu;
    change(SIOCSIFMTU, "the MTU");
}

void Interface::bring_up() {
    change(SIOCGIFFLAGS, "the flags");
    request_.ifr_flags |= IFF_UP;
    change(SIOCSIFFLAGS, "the flags");
}

void Interface::set_ipv4(std::string_view address) {
    request_.ifr_addr = ipv4_address(std::string(address));
    change(SIOCSIFADDR, "the address");
    request_.ifr_netmask = ipv4_address("255.255.255.0");
    change(SIOCSIFNETMASK, "the prefix");
}

void Interface::add_ipv6(std::string_view address) {
    change(SIOCGIFINDEX, "the index");
    in6_ifreq request{.ifr6_prefixlen = 64, .ifr6_ifindex = request_.ifr_ifindex};
    inet_pton(AF_INET6, std::string(address).c_str(), &request.ifr6_addr);
    checked(ioctl(control_socket(AF_INET6).get(), SIOCSIFADDR, &request), "adding an IPv6 address");
}

} // namespace rdma_ro
