#pragma once

#include <map>

#include "binary/elf.hpp"

namespace gpuready {

/// /etc/ld.so.cache, in the current format, the old one, or both together.
class LdCache {
 public:
  /// Throws Error on damage.
  explicit LdCache(std::string_view bytes);

  /// Returns the paths cached for `name`, in the order that the loader prefers them.
  [[nodiscard]] Strings find(const std::string& name, const ElfHeader& platform, const Strings& processor_levels) const;

 private:
  struct Entry {
    std::string path;
    std::uint32_t flags = 0;
    bool needs_processor_level = false;
  };
  void add(std::string_view strings, std::string_view record, bool needs_processor_level);

  std::multimap<std::string, Entry> entries_;
};

}  // namespace gpuready
