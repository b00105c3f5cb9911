// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include "common/system.h"

#include <net/if.h>

namespace rdma_ro {

// Configures a network interface by ioctl. Under emulation, running "ip" would make the boot a
// tenth longer.
class Interface {
public:
    explicit Interface(std::string_view name);

    void rename(std::string_view name);
    void set_mtu(int mtu);
    void bring_up();
    // The prefix is /24 for IPv4, and /64 for IPv6.
    void set_ipv4(std::string_view address);
    void add_ipv6(std::string_view address);

private:
    void change(unsigned long operation, const char* what);

    Fd socket_;
    ifreq request_{};
};

} // namespace rdma_ro
