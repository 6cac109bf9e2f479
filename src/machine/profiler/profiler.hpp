#pragma once

#include "machine/fact.hpp"

namespace gpuready {

struct Profiler {
  FIELDS;
  enum class Tool { nsys, ncu, nvprof };
  friend SPELLINGS(Tool, "nsys", "ncu", "nvprof");
  Tool FIELD(tool, StoredAs{"name"});
  std::string FIELD(path);
  std::optional<Version> FIELD(version);
  /// What `ncu --list-chips` prints; empty if it has not been asked.
  Strings FIELD(chips, Redact::never);

  /// "Nsight Systems 2026.1.0"
  [[nodiscard]] std::string str() const;
};

}  // namespace gpuready
