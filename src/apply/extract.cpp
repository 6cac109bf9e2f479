#include "apply/extract.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "binary/archive.hpp"
#include "host/files/disk.hpp"
#include "host/files/native_files.hpp"
#include "host/system.hpp"

namespace gpuready {
namespace {

constexpr std::uint64_t most_bytes = 64ULL << 30U;
constexpr std::size_t most_entries = 500'000;

[[noreturn]] void refuse(const std::string& name, const char* why) { throw Error(strf("its entry {} {}", name, why)); }

bool is_rooted(const std::string& path) {
  return path.starts_with('/') || path.find_first_of(on_windows ? "\\:" : "\\") != std::string::npos;
}

/// Without the first. Empty for that one itself.
Strings parts_of(const std::string& name) {
  Strings parts = words(name, "/");
  std::erase(parts, ".");
  // Windows drops the dots and blanks at the end of a name.
  if (is_rooted(name) || any_of(parts, [](const std::string& part) { return trim(part, ". ").empty(); }))
    refuse(name, "leads outside its folder");
  if (!parts.empty()) parts.erase(parts.begin());
  return parts;
}

/// Makes the directories on the way, each a real one.
std::string place_for(const std::string& directory, const std::string& name, const Strings& parts) {
  std::string path = directory;
  for (const auto& part : parts) {
    if (native::status(path, false).kind == native::Kind::link) refuse(name, "leads through a link");
    disk::make_directories(path);
    path = join_path(path, part);
  }
  return path;
}

/// A `..` is allowed only at the start, where it is known to climb real directories. What follows can only go down, or
/// through links that have passed this same test.
bool stays_inside(const std::string& target, std::size_t depth) {
  Strings parts = words(target, "/");
  std::erase(parts, ".");
  const auto rest = std::find_if(parts.begin(), parts.end(), [](const std::string& part) { return part != ".."; });
  return !target.empty() && !is_rooted(target) && static_cast<std::size_t>(rest - parts.begin()) <= depth &&
         std::find(rest, parts.end(), "..") == parts.end();
}

void write_entry(const ArchiveEntry& entry, const std::string& path, std::uint64_t& total) {
  disk::Output output(path, entry.executable);
  for (std::string piece; !(piece = entry.read()).empty(); output.write(piece)) {
    if ((total += piece.size()) > most_bytes) throw Error("it unpacks past the limit of 64 GiB");
  }
  output.close();
}

}  // namespace

void extract(const std::string& archive, const std::string& directory) {
  using Kind = ArchiveEntry::Kind;
  std::uint64_t total = 0;
  std::size_t count = 0;
  for_each_entry(archive, [&](const ArchiveEntry& entry) {
    if (++count > most_entries) throw Error("it has more than the limit of 500,000 entries");
    const Strings parts = parts_of(entry.name);
    if (entry.kind == Kind::special) refuse(entry.name, "is a device or a pipe");
    if (entry.kind == Kind::link && (parts.empty() || !stays_inside(entry.target, parts.size() - 1)))
      refuse(entry.name, "is a link that leads outside its folder");
    if (parts.empty() || entry.kind == Kind::directory) return;
    const std::string path = place_for(directory, entry.name, parts);
    // Every archive has its LICENSE. A directory must stay one, for the links that were judged by it.
    if (native::status(path, false).kind == native::Kind::directory) refuse(entry.name, "takes the place of a folder");
    disk::remove(path);
    if (entry.kind == Kind::link) return disk::make_link(entry.target, path);
    if (entry.kind == Kind::file) return write_entry(entry, path, total);
    const std::string source = place_for(directory, entry.name, parts_of(entry.target));
    if (native::status(source, false).kind != native::Kind::file)
      refuse(entry.name, "is a link to no file of the archive");
    disk::copy_file(source, path);
  });
}

}  // namespace gpuready
