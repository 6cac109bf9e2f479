#include "probe/context.hpp"

#include "binary/device_code.hpp"
#include "host/system.hpp"
#include "msg/probe.hpp"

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

Context::Context(const Environment& caller, std::shared_ptr<const Knowledge> tables, const std::string& root,
                 LibraryStore::WithoutCache policy)
    : files(caller, root),
      environment(files.is_live() ? caller : Environment()),
      libraries(files, environment, policy),
      platform(platform_of(files, libraries)),
      knowledge_(std::move(tables)) {
  if (!libraries.cache_damage().empty()) note_unknown(verbatim("/etc/ld.so.cache"), libraries.cache_damage());
}

void Context::note_unknown(Message fact, Message reason) const {
  const std::lock_guard lock(mutex_);
  if (!any_of(unknowns_, [&](const Unknown& known) { return known.fact == fact; })) {
    unknowns_.push_back({std::move(fact), std::move(reason)});
  }
}

std::vector<Unknown> Context::unknowns() const {
  for (const auto& [path, reason] : files.unreadable()) note_unknown(verbatim(path), reason);
  const std::lock_guard lock(mutex_);
  auto sorted = unknowns_;
  // The probes run at once, so the order of the notes is chance. This one is the same in every language.
  std::sort(sorted.begin(), sorted.end(),
            [](const auto& a, const auto& b) { return a.fact.english() < b.fact.english(); });
  return sorted;
}

std::optional<std::string> Context::read_value(const std::string& path) const {
  const auto value = files.read_text(path, 4096);
  return value ? std::optional(std::string(trim(*value))) : std::nullopt;
}

std::string Context::text(const std::string& path, std::size_t limit) const {
  return files.read_text(path, limit).value_or("");
}

Strings Context::glob_each(const std::string& directory, const Strings& patterns) const {
  Strings paths;
  for (const auto& pattern : patterns) append(paths, files.glob(directory, pattern));
  return paths;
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

std::optional<DeviceCode> Context::device_code(const std::string& path) const try {
  const auto file = files.open(path);
  return file->read_some(0, 2) == "MZ" ? read_pe_device_code(*file) : read_device_code(ElfFile(*file));
} catch (const Error& error) {
  note_unknown(msg::device_code_of(path), error.message());
  return std::nullopt;
}

std::optional<PeFile> Context::pe_file(const std::string& path) const try {
  return read_pe(*files.open(path));
} catch (const Error&) {
  return std::nullopt;
}

std::string Context::windows_directory(const std::string& name) const {
  static const std::map<std::string, std::string> usual{{"SystemRoot", "/Windows"},
                                                        {"ProgramFiles", "/Program Files"},
                                                        {"ProgramFiles(x86)", "/Program Files (x86)"},
                                                        {"ProgramData", "/ProgramData"}};
  if (const auto directory = on_windows ? environment.filled(name) : std::nullopt) return from_windows_path(*directory);
  return usual.contains(name) ? (on_windows && files.is_live() ? "C:" : "") + usual.at(name) : "";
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
