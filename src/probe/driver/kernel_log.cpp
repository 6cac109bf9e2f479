#include "base/error.hpp"
#include "base/list.hpp"
#include "host/system.hpp"
#include "probe/layers.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_lines = 64;

/// The end of the saved log, from the last boot on.
std::string saved_log(const Context& context) {
  for (const char* path : {"/var/log/kern.log", "/var/log/messages", "/var/log/syslog", "/var/log/dmesg"}) {
    if (!context.files.is_file(path)) continue;
    try {
      const auto file = context.files.open(path);
      const std::uint64_t size = std::min<std::uint64_t>(file->size(), 2U << 20U);
      std::string text = file->read(file->size() - size, size);
      const auto boot = text.rfind("Linux version ");
      return boot == std::string::npos ? text : text.erase(0, boot);
    } catch (const Error&) {
      continue;  // most users may not read the logs, and no verdict waits for them
    }
  }
  return "";
}

/// "NVRM: Xid (PCI:0000:01:00): 79, pid=..., GPU has fallen off the bus."
std::optional<Xid> parse_xid(std::string_view line) {
  const auto rest = after(line, "NVRM: Xid (");
  const auto number = leading_number(after(rest, "):"));
  if (!number) return std::nullopt;
  auto address = before(before(rest, ")"), " ");
  if (address.starts_with("PCI:")) address.remove_prefix(4);
  return Xid{*number, lower(address), std::string(line)};
}

}  // namespace

void read_kernel_log(const Context& context, Kernel& kernel) {
  auto text = context.files.is_live() ? kernel_ring_buffer() : std::nullopt;
  if (!text) text = saved_log(context);
  for (std::string_view rest = *text; !rest.empty(); rest = after(rest, "\n")) {
    auto line = trim(before(rest, "\n"));
    const auto start = std::min(line.find("NVRM: "), line.find("Loading of "));
    if (start == std::string_view::npos) continue;
    line = line.substr(start, 300);
    if (auto xid = parse_xid(line)) {
      const auto same = [&](const Xid& seen) { return seen.number == xid->number && seen.address == xid->address; };
      if (kernel.xids.size() < most_lines && !any_of(kernel.xids, same)) kernel.xids.push_back(std::move(*xid));
    } else if (line.starts_with("NVRM") || contains(line, "is rejected")) {
      if (kernel.log.size() == most_lines) kernel.log.erase(kernel.log.begin());
      add_once(kernel.log, line);
    }
  }
}

}  // namespace gpuready
