// SPDX-License-Identifier: GPL-2.0-or-later
#include "machine.h"

#include "common/boot_settings.h"
#include "host.h"

#include <fmt/format.h>

namespace rdma_ro {
namespace {

// The first five send warnings to the console with timestamps, by which KernelReports recognises
// them, and make an oops or a panic end the guest. The rest make the guest faster.
constexpr std::string_view kernel_arguments =
    "console=ttyS0 loglevel=5 printk.time=1 oops=panic panic=-1 mitigations=off init_on_alloc=0 "
    "cryptomgr.notests no_timer_check tsc=reliable noreplace-smp thash_entries=4096 "
    "initcall_blacklist=jent_mod_init,amd_pstate_init";

constexpr const char* mac_property = "^mac=((?:[[:xdigit:]]{2}[:-]){5})([[:xdigit:]]{2})$";

class CommandLine {
public:
    CommandLine(const Machine& machine, const Topology& topology, const Node& node,
                const Backends& backends)
        : machine_(machine), topology_(topology), node_(node), backends_(backends) {}

    Words build() && {
        words_ = {machine_.runtime / "qemu-system-x86_64", "-nodefaults", "-no-user-config",
                  "-no-reboot"};
        add_board();
        add_system();
        for (const NodeAdapter& adapter : node_.adapters) {
            if (adapter.does_rdma()) {
                add_rdma_adapter(adapter);
            } else {
                add_ethernet_adapter(adapter);
            }
        }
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
        // Under TCG, five-level paging and "fast" string instructions are slower than the
        // alternatives.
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
        add_setting(node_setting, node_.name);
        add_setting(topology_setting, to_text(topology_));
    }

    // Adds the adapter's link, if it has one. Returns the properties that every NIC takes.
    std::string add_link(const NodeAdapter& adapter) {
        std::string properties = "mac=" + adapter.mac;
        if (const auto link = backends_.links.find(adapter.network);
            link != backends_.links.end()) {
            add("-netdev", fmt::format("{},id={}", link->second, adapter.network));
            properties += ",netdev=" + adapter.network;
        }
        return properties;
    }

    void add_rdma_adapter(const NodeAdapter& adapter) {
        add("-device", fmt::format("pcie-root-port,id=port0,chassis=1,addr={}", adapter.slot));
        const std::string nic = add_link(adapter);
        if (!backends_.capture.empty()) {
            add("-object", fmt::format("filter-dump,id=capture,netdev={},file={}", adapter.network,
                                       backends_.capture));
        }
        if (adapter.kind == AdapterKind::soft_roce) {
            add("-device", "virtio-net-pci,bus=port0,romfile=," + nic);
            return;
        }
        std::string device = fmt::format("rdma-ro,id={},bus=port0,{},profile={},seed={}", device_id,
                                         nic, machine_.profile, machine_.seed);
        device += machine_.detect ? "" : ",detect=off";
        // A Soft-RoCE peer has no link model, so our device applies its own in both directions.
        device += machine_.rxe.empty() ? "" : ",link-direction=both";
        for (const std::string& property : machine_.properties) {
            device += match(mac_property, property) ? "" : "," + qemu_escaped(property);
        }
        add("-device", device);
    }

    void add_ethernet_adapter(const NodeAdapter& adapter) {
        add("-device",
            fmt::format("virtio-net-pci,addr={},romfile=,{}", adapter.slot, add_link(adapter)));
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
        add("-chardev", backends_.console + ",id=console");
        add("-serial", "chardev:console");
        if (!backends_.agent.empty()) {
            add("-chardev", backends_.agent + ",id=agent");
            add("-device", "virtio-serial-pci,max_ports=2,addr=5");
            add("-device", "virtserialport,chardev=agent");
            add_setting(agent_setting, "on");
        }
        if (!backends_.monitor.empty()) {
            add("-chardev", backends_.monitor + ",id=monitor");
            add("-mon", "monitor,mode=control");
            // Keep QEMU running after the guest has crashed, so that the counters can still be
            // read.
            add("-action", "shutdown=pause");
        }
    }

    const Machine& machine_;
    const Topology& topology_;
    const Node& node_;
    const Backends& backends_;
    Words words_;
};

// Adapters on one network cannot share an address. The one that was set goes to the first of our
// devices, and each other RDMA adapter gets the next.
void assign_macs(Topology& topology, const std::string& first_five_bytes, int last_byte) {
    for (const AdapterKind kind : {AdapterKind::rdma_ro, AdapterKind::soft_roce}) {
        for (Node& node : topology.nodes) {
            for (NodeAdapter& adapter : node.adapters) {
                if (adapter.kind == kind) {
                    adapter.mac = fmt::format("{}{:02x}", first_five_bytes, last_byte++ % 256);
                }
            }
        }
    }
}

} // namespace

Topology with_adapter_options(Topology topology, const Machine& machine) {
    for (Node& node : topology.nodes) {
        if (!machine.has_device(node.name)) {
            node.use_soft_roce();
        }
    }
    for (const std::string& property : machine.properties) {
        if (const auto mac = match(mac_property, property)) {
            assign_macs(topology, mac->at(1), std::stoi(mac->at(2), nullptr, 16));
        }
    }
    return topology;
}

Words qemu_arguments(const Machine& machine, const Topology& topology, const Node& node,
                     const Backends& backends) {
    return CommandLine(machine, topology, node, backends).build();
}

std::string qemu_escaped(std::string_view text) {
    std::string escaped;
    for (const char character : text) {
        escaped.append(character == ',' ? 2 : 1, character);
    }
    return escaped;
}

} // namespace rdma_ro
