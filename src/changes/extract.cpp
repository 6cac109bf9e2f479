// Unpacking an archive without trusting its entries.
#include "binary/archive.hpp"
#include "changes/job.hpp"
#include "host/files/native_files.hpp"

namespace gpuready {
namespace {

constexpr std::uint64_t most_bytes = 64ULL << 30U;
constexpr std::size_t most_entries = 500'000;

bool is_rooted(const std::string& path) {
  return path.starts_with('/') || path.find_first_of(on_windows ? "\\:" : "\\") != std::string::npos;
}

/// Returns the parts of an entry's name, without the top directory.
Strings parts_of(const std::string& name) {
  Strings parts = words(name, "/");
  std::erase(parts, ".");
  // Windows drops the dots and blanks at the end of a name.
  if (is_rooted(name) || any_of(parts, [](const std::string& part) { return trim(part, ". ").empty(); }))
    throw Error(msg::entry_outside(name));
  if (!parts.empty()) parts.erase(parts.begin());
  return parts;
}

/// Makes the directories on the way, each a real one.
std::string place_for(const std::string& directory, const std::string& name, const Strings& parts) {
  std::string path = directory;
  for (const auto& part : parts) {
    if (native::link_status(path).kind == native::Kind::link) throw Error(msg::entry_through_link(name));
    disk::make_directories(path);
    path = join_path(path, part);
  }
  return path;
}

/// A `..` is allowed only at the start, where it is known to go up through real directories. What follows can only go
/// down, or through links that have passed this same test.
bool stays_inside(const std::string& target, std::size_t depth) {
  Strings parts = words(target, "/");
  std::erase(parts, ".");
  const auto rest = std::find_if(parts.begin(), parts.end(), [](const std::string& part) { return part != ".."; });
  return !target.empty() && !is_rooted(target) && static_cast<std::size_t>(rest - parts.begin()) <= depth &&
         std::find(rest, parts.end(), "..") == parts.end();
}

void write_entry(const ArchiveEntry& entry, const std::string& path, std::uint64_t& total) {
  disk::Output output(path, entry.executable ? disk::Output::Mode::executable : disk::Output::Mode::plain);
  for (std::string piece; !(piece = entry.read()).empty(); output.write(piece)) {
    if ((total += piece.size()) > most_bytes) throw Error(msg::archive_too_large());
  }
  output.close();
}

}  // namespace

void extract(const Job& job, const std::string& archive, const std::string& directory) {
  using Kind = ArchiveEntry::Kind;
  std::uint64_t total = 0;
  std::size_t count = 0;
  for_each_entry(job.environment, archive, [&](const ArchiveEntry& entry) {
    if (++count > most_entries) throw Error(msg::archive_too_many_entries());
    const Strings parts = parts_of(entry.name);
    if (entry.kind == Kind::special) throw Error(msg::entry_special(entry.name));
    if (entry.kind == Kind::link && (parts.empty() || !stays_inside(entry.target, parts.size() - 1)))
      throw Error(msg::entry_link_outside(entry.name));
    if (parts.empty() || entry.kind == Kind::directory) return;
    const std::string path = place_for(directory, entry.name, parts);
    // Every archive has its LICENSE. A directory must stay one, for the links that were judged by it.
    if (native::link_status(path).kind == native::Kind::directory)
      throw Error(msg::entry_replaces_directory(entry.name));
    disk::remove(path);
    if (entry.kind == Kind::link) return disk::make_link(entry.target, path);
    if (entry.kind == Kind::file) return write_entry(entry, path, total);
    const std::string source = place_for(directory, entry.name, parts_of(entry.target));
    if (native::link_status(source).kind != native::Kind::file) throw Error(msg::entry_link_dangling(entry.name));
    disk::copy_file(source, path);
  });
}

}  // namespace gpuready
