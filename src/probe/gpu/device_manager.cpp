#include "host/windows/registry.hpp"
#include "probe/driver/driver.hpp"
#include "probe/gpu/gpus.hpp"

namespace gpuready {
namespace {

RegistryKey driver_key(const PciDevice& device) {
  return RegistryKey("HKLM/SYSTEM/CurrentControlSet/Control/Class/" + device.driver_key);
}

std::optional<Version> driver_of(const PciDevice& device) {
  return nvidia_driver_number(Version::parse(driver_key(device).text("DriverVersion")).value_or(Version()));
}

std::string cuda_library(const Context& context) {
  return context.windows_directory("SystemRoot") + "/System32/nvcuda.dll";
}

Gpu describe_device(const Context& context, const PciDevice& device) {
  const auto id = static_cast<unsigned>(parse_number(after(lower(device.ids), "dev_").substr(0, 4), 16).value_or(0));
  Gpu gpu = gpu_of_pci_id(context.knowledge(), id);
  // Without NVIDIA's driver the description is Microsoft's, in the user's language.
  if (contains(device.description, "NVIDIA")) gpu.name = device.description.substr(device.description.rfind(';') + 1);
  if (device.bus && device.slot)
    gpu.address = strf("{:04x}:{:02x}:{:02x}.{:x}", *device.bus >> 8U, *device.bus & 0xFFU, *device.slot >> 16U,
                       *device.slot & 0x7U);
  gpu.bound_to = device.service;
  gpu.memory = driver_key(device).number("HardwareInformation.qwMemorySize");
  const bool driven = device.service.empty() ? driver_of(device) || context.files.exists(cuda_library(context))
                                             : lower(device.service) == "nvlddmkm";
  gpu.problem = device.problem == 0 && !driven ? Gpu::no_driver : device.problem;
  return gpu;
}

}  // namespace

// A card with no driver may have no class yet, and its audio and USB functions have the same vendor.
std::vector<PciDevice> nvidia_displays(std::vector<PciDevice> devices) {
  std::erase_if(devices, [](const PciDevice& device) {
    const std::string ids = lower(device.ids);
    return !contains(ids, "ven_10de") || (!contains(ids, "cc_0300") && !contains(ids, "cc_0302") &&
                                          lower(device.class_guid) != "{4d36e968-e325-11ce-bfc1-08002be10318}");
  });
  return devices;
}

std::optional<std::vector<Gpu>> probe_windows_gpus(const Context& context) {
  const auto devices = context.files.is_live() ? pci_devices() : std::nullopt;
  // A virtual machine with no PCI bus may be given a GPU all the same.
  if (!devices || (devices->empty() && context.files.exists(cuda_library(context)))) return std::nullopt;
  std::vector<Gpu> gpus;
  for (const auto& device : nvidia_displays(*devices)) gpus.push_back(describe_device(context, device));
  return gpus;
}

Driver probe_windows_driver(const Context& context) {
  Driver driver;
  const std::string path = cuda_library(context);
  if (context.files.exists(path)) {
    const auto file = context.pe_file(path);
    driver.cuda = {path, path, FoundBy::system_directory,
                   file && file->version ? nvidia_driver_number(*file->version) : std::nullopt};
  }
  const auto devices = context.files.is_live() ? pci_devices() : std::nullopt;
  for (const auto& device : nvidia_displays(devices.value_or(std::vector<PciDevice>())))
    driver.reported_version = std::max(driver.reported_version, driver_of(device));
  return driver;
}

}  // namespace gpuready
