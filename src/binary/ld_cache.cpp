#include "binary/ld_cache.hpp"

#include "base/error.hpp"
#include "msg/binary.hpp"

namespace gpuready {
namespace {

constexpr std::string_view old_magic = "ld.so-1.7.0";
constexpr std::string_view new_magic = "glibc-ld.so.cache1.1";
constexpr std::uint64_t most_cached_libraries = 100'000;

std::string_view records(std::string_view bytes, std::size_t start, std::uint64_t count, std::size_t size) {
  if (count > most_cached_libraries) throw Error(msg::cache_too_large());
  if (start + count * size > bytes.size()) throw Error(msg::cache_cut_short());
  return bytes.substr(start, count * size);
}

bool suits(std::uint32_t flags, const ElfHeader& platform) {
  const std::uint32_t architecture = flags & 0xFF00U;
  if (platform.machine == ElfHeader::x86_64) return architecture == (platform.wide ? 0x0300 : 0x0800);
  if (platform.machine == ElfHeader::aarch64) return architecture == 0x0A00;
  return platform.machine != ElfHeader::x86 || architecture == 0;
}

}  // namespace

LdCache::LdCache(std::string_view bytes) {
  if (bytes.starts_with(old_magic)) {
    const auto table = records(bytes, 16, u32(bytes, 12), 12);
    const auto rest = bytes.substr(16 + table.size());
    const auto newer = rest.substr(0, 8 + new_magic.size()).find(new_magic);
    if (newer == std::string_view::npos) {
      for (std::size_t at = 0; at < table.size(); at += 12) add(rest, table.substr(at), false);
      return;
    }
    bytes = rest.substr(newer);
  }
  if (!bytes.starts_with(new_magic)) throw Error(msg::not_loader_cache());
  const auto table = records(bytes, 48, u32(bytes, 20), 24);
  for (std::size_t at = 0; at < table.size(); at += 24) add(bytes, table.substr(at), (u64(table, at + 16) >> 62U) == 1);
}

void LdCache::add(std::string_view strings, std::string_view record, bool needs_processor_level) {
  entries_.emplace(string_at(strings, u32(record, 4)),
                   Entry{std::string(string_at(strings, u32(record, 8))), u32(record, 0), needs_processor_level});
}

Strings LdCache::find(const std::string& name, const ElfHeader& platform, const Strings& processor_levels) const {
  Strings paths;
  const auto range = entries_.equal_range(name);
  const auto take = [&](auto test) {
    for (auto it = range.first; it != range.second; ++it) {
      if (suits(it->second.flags, platform) && test(it->second)) paths.push_back(it->second.path);
    }
  };
  for (const auto& level : processor_levels) {
    take([&](const Entry& entry) { return entry.needs_processor_level && contains(entry.path, "/" + level + "/"); });
  }
  take([](const Entry& entry) { return !entry.needs_processor_level; });
  return paths;
}

}  // namespace gpuready
