#include "probe/context.hpp"

#include <algorithm>
#include <tuple>

#include "base/error.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "binary/cubin.hpp"
#include "host/system.hpp"

namespace gpuready {
namespace {

ElfHeader platform_of(const FileSystem& files, const LibraryStore& libraries) {
  const auto wide = [](bool arm) { return ElfHeader{.machine = arm ? ElfHeader::aarch64 : ElfHeader::x86_64}; };
  if (files.is_live()) return wide(own_architecture == "aarch64");
  const auto shell = libraries.file("/bin/sh");
  if (shell && shell->header) return *shell->header;
  return wide(files.is_directory("/usr/lib/aarch64-linux-gnu") && !files.is_directory("/usr/lib/x86_64-linux-gnu"));
}

}  // namespace

Context::Context(std::shared_ptr<const Knowledge> tables, const std::string& root, LibraryStore::WithoutCache policy)
    : files(root),
      environment(files.is_live() ? Environment::current() : Environment()),
      libraries(files, environment, policy),
      platform(platform_of(files, libraries)),
      knowledge_(std::move(tables)) {
  if (!libraries.cache_damage().empty()) note_unknown("/etc/ld.so.cache", libraries.cache_damage());
}

void Context::note_unknown(std::string fact, std::string reason) const {
  const std::lock_guard lock(mutex_);
  if (!any_of(unknowns_, [&](const Unknown& known) { return known.fact == fact; })) {
    unknowns_.push_back({std::move(fact), std::move(reason)});
  }
}

std::vector<Unknown> Context::unknowns() const {
  for (const auto& [path, reason] : files.unreadable()) note_unknown(path, reason);
  const std::lock_guard lock(mutex_);
  auto sorted = unknowns_;
  std::sort(sorted.begin(), sorted.end(), [](const Unknown& a, const Unknown& b) { return a.fact < b.fact; });
  return sorted;
}

std::optional<std::string> Context::read_value(const std::string& path) const {
  const auto text = files.read_text(path, 4096);
  if (!text) return std::nullopt;
  return std::string(trim(*text));
}

std::optional<std::string> Context::find_program(const std::string& name, const Strings& directories) const {
  const bool exe = name.ends_with(".exe");
  for (const auto& directory : directories) {
    std::string path = join_path(directory, name + (files.is_windows() && !exe ? ".exe" : ""));
    if (files.is_windows() || exe ? files.is_file(path) : files.status(path).executable) return path;
  }
  return std::nullopt;
}

std::optional<std::string> Context::find_program(const std::string& name) const {
  return find_program(name, environment.program_directories());
}

std::optional<Version> Context::version_in_file(const std::string& path, std::string_view marker) const {
  if (!files.is_file(path)) return std::nullopt;
  try {
    const auto file = files.open(path);
    const Slice start(*file, 0, std::min(file->size(), ByteSource::largest_read));
    const auto at = start.find(marker);
    return at ? Version::parse_prefix(start.read_some(*at + marker.size(), 32)) : std::nullopt;
  } catch (const Error& error) {
    note_unknown(path, error.what());
    return std::nullopt;
  }
}

std::optional<DeviceCode> Context::device_code(const std::string& path) const {
  try {
    const auto file = files.open(path);
    return file->read_some(0, 2) == "MZ" ? read_pe_device_code(*file) : read_device_code(ElfFile(*file));
  } catch (const Error& error) {
    note_unknown("the device code of " + path, error.what());
    return std::nullopt;
  }
}

std::optional<PeFile> Context::pe_file(const std::string& path) const try {
  return read_pe(*files.open(path));
} catch (const Error&) {
  return std::nullopt;
}

std::string Context::windows_directory(const std::string& variable) const {
  static const std::map<std::string, std::string> usual{{"SystemRoot", "/Windows"},
                                                        {"ProgramFiles", "/Program Files"},
                                                        {"ProgramFiles(x86)", "/Program Files (x86)"},
                                                        {"ProgramData", "/ProgramData"}};
  if (const auto directory = on_windows ? environment.filled(variable) : std::nullopt)
    return from_windows_path(*directory);
  return usual.contains(variable) ? (on_windows && files.is_live() ? "C:" : "") + usual.at(variable) : "";
}

std::optional<std::string> macro_value(std::string_view header, std::string_view name) {
  for (auto at = header.find(name); at != std::string_view::npos; at = header.find(name, at + name.size())) {
    const auto nearby = header.substr(at - std::min<std::size_t>(at, 64), 256);
    for (const auto& line : lines(nearby)) {
      const Strings parts = words(line, " \t#\"");
      if (parts.size() >= 3 && parts[0] == "define" && parts[1] == name) return parts[2];
    }
  }
  return std::nullopt;
}

std::optional<Version> version_in_name(const std::string& path, std::size_t parts) {
  auto version = Version::parse(after(file_name(path), ".so."));
  return version && version->size() >= parts ? version : std::nullopt;
}

}  // namespace gpuready
