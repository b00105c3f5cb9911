// SPDX-License-Identifier: GPL-2.0-or-later
#include "machine.h"

#include "host.h"

#include <fmt/format.h>

namespace rdma_ro {
namespace {

// Warnings reach the console, with the timestamp by which they are known, and an oops or a panic
// ends the machine. The rest saves time.
constexpr std::string_view kernel_arguments =
    "console=ttyS0 loglevel=5 printk.time=1 oops=panic panic=-1 mitigations=off init_on_alloc=0 "
    "cryptomgr.notests no_timer_check tsc=reliable noreplace-smp thash_entries=4096 "
    "initcall_blacklist=jent_mod_init,amd_pstate_init";

constexpr const char* mac_property = "^mac=((?:[[:xdigit:]]{2}[:-]){5})([[:xdigit:]]{2})$";

class CommandLine {
public:
    CommandLine(const Machine& machine, const Side& side, const Wiring& wiring)
        : machine_(machine), side_(side), wiring_(wiring) {}

    Words build() && {
        words_ = {machine_.runtime / "qemu-system-x86_64", "-nodefaults", "-no-user-config",
                  "-no-reboot"};
        add_board();
        add_system();
        add_rdma_port();
        add_oob_port();
        add_folder();
        add_host_channels();
        return std::move(words_);
    }

private:
    void add(const char* option, std::string value) {
        words_.emplace_back(option);
        words_.push_back(std::move(value));
    }

    void add_setting(std::string_view name, std::string_view value) {
        add("-fw_cfg",
            fmt::format("name={}{},string={}", settings_prefix, name, qemu_escaped(value)));
    }

    std::string all_kernel_arguments() const {
        std::string text(kernel_arguments);
        text += machine_.iommu ? " intel_iommu=on iommu.strict=1 iommu.passthrough=0" : "";
        // On a busy host the kernel's own measurement can be wrong several times over.
        text += fmt::format(" tsc_early_khz={}", tsc_mhz() * 1000);
        return text + " " + machine_.kernel_arguments;
    }

    void add_board() {
        add("-machine", "q35,sata=off,smbus=off,i8042=off,smm=off,memory-backend=ram");
        add("-accel", machine_.accelerator);
        // Emulated, five-level paging and byte-wise string instructions only cost time.
        add("-cpu", machine_.accelerator == "kvm" ? "host" : "max,la57=off,erms=off,fsrm=off");
        add("-smp", std::to_string(machine_.cpus));
        // Unreserved, so a host with less memory than the guest can still run it.
        add("-object",
            fmt::format("memory-backend-ram,id=ram,size={}M,reserve=off", machine_.memory_mib));
        if (machine_.iommu) {
            add("-device", "intel-iommu,intremap=off");
        }
        add("-display", "none");
        add("-L", machine_.runtime / "firmware");
    }

    void add_disk(std::string_view id, int slot, const std::filesystem::path& image) {
        add("-drive", fmt::format("if=none,id={},format=raw,readonly=on,file={}", id,
                                  qemu_escaped(image.native())));
        add("-device", fmt::format("virtio-blk-pci,drive={},addr={}", id, slot));
    }

    void add_system() {
        const bool own_kernel = !machine_.kernel_files.empty();
        const std::filesystem::path& boot = own_kernel ? machine_.kernel_files : machine_.runtime;
        add("-kernel", boot / "kernel");
        add("-initrd", boot / "initramfs");
        add("-append", all_kernel_arguments());
        add_disk("root", 3, machine_.runtime / "root.erofs");
        if (!machine_.package_image.empty()) {
            add_disk("added", 6, machine_.package_image);
        }
        if (own_kernel) {
            add_disk("modules", 7, boot / "modules.erofs");
        }
        add_setting(side_setting, side_.name);
        add_setting(adapter_setting, machine_.adapter(side_));
    }

    std::string default_mac(int network) const {
        return fmt::format("52:54:00:00:{:02x}:{:02x}", network, side_.number);
    }

    // Adds the link, if there is one, and returns the properties of a NIC on it.
    std::string plug(std::string_view id, const std::string& mac, const std::string& link) {
        std::string properties = "mac=" + mac;
        if (!link.empty()) {
            add("-netdev", fmt::format("{},id={}", link, id));
            properties += fmt::format(",netdev={}", id);
        }
        return properties;
    }

    // The two ports cannot share an address, so the one that was set is the server's if that has
    // the device, and the other port gets the next.
    std::string rdma_port_mac() const {
        std::string mac = default_mac(0);
        const Side& owner = machine_.has_device(server_side) ? server_side : client_side;
        for (const std::string& property : machine_.properties) {
            if (const auto set = match(mac_property, property)) {
                const int step = side_ == owner || side_ == lone_side ? 0 : 1;
                mac = fmt::format("{}{:02x}", set->at(1),
                                  (std::stoi(set->at(2), nullptr, 16) + step) % 256);
            }
        }
        return mac;
    }

    void add_rdma_port() {
        add("-device", fmt::format("pcie-root-port,id=port0,chassis=1,addr={}", root_port_slot));
        const std::string nic = plug("roce", rdma_port_mac(), wiring_.rdma_link);
        if (!wiring_.capture.empty()) {
            add("-object", "filter-dump,id=capture,netdev=roce,file=" + wiring_.capture);
        }
        if (!machine_.has_device(side_)) {
            add("-device", "virtio-net-pci,bus=port0,romfile=," + nic);
            return;
        }
        std::string device = fmt::format("rdma-ro,id={},bus=port0,{},profile={},seed={}", device_id,
                                         nic, machine_.profile, machine_.seed);
        device += machine_.detect ? "" : ",detect=off";
        // Soft-RoCE has no link model for what it sends.
        device += machine_.rxe.empty() ? "" : ",link-direction=both";
        for (const std::string& property : machine_.properties) {
            device += match(mac_property, property) ? "" : "," + qemu_escaped(property);
        }
        add("-device", device);
    }

    void add_oob_port() {
        if (!side_.oob_ipv4.empty()) {
            add("-device", fmt::format("virtio-net-pci,addr={},romfile=,{}", oob_slot,
                                       plug("oob", default_mac(1), wiring_.oob_link)));
        }
    }

    void add_folder() {
        if (machine_.folder) {
            const std::filesystem::path& source =
                machine_.folder_copy.empty() ? *machine_.folder : machine_.folder_copy;
            add("-fsdev", "local,id=folder,security_model=none,multidevs=remap,path=" +
                              qemu_escaped(source.native()));
            add("-device",
                fmt::format("virtio-9p-pci,fsdev=folder,addr=4,mount_tag={}", folder_tag));
            add_setting(folder_setting, machine_.folder->native());
        }
    }

    void add_host_channels() {
        add("-chardev", wiring_.console + ",id=console");
        add("-serial", "chardev:console");
        if (!wiring_.agent.empty()) {
            add("-chardev", wiring_.agent + ",id=agent");
            add("-device", "virtio-serial-pci,max_ports=2,addr=5");
            add("-device", "virtserialport,chardev=agent");
            add_setting(agent_setting, "on");
        }
        if (!wiring_.monitor.empty()) {
            add("-chardev", wiring_.monitor + ",id=monitor");
            add("-mon", "monitor,mode=control");
            // A guest that has crashed still has counters to read.
            add("-action", "shutdown=pause");
        }
    }

    const Machine& machine_;
    const Side& side_;
    const Wiring& wiring_;
    Words words_;
};

} // namespace

Words qemu_arguments(const Machine& machine, const Side& side, const Wiring& wiring) {
    return CommandLine(machine, side, wiring).build();
}

std::string qemu_escaped(std::string_view text) {
    std::string escaped;
    for (const char character : text) {
        escaped.append(character == ',' ? 2 : 1, character);
    }
    return escaped;
}

} // namespace rdma_ro
