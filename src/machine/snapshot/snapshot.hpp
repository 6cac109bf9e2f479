#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "machine/machine.hpp"

// A Machine as versioned JSON. docs/snapshots.md describes the format.
namespace gpuready {

inline constexpr int snapshot_version = 1;
inline constexpr std::size_t largest_snapshot = 16U << 20U;

struct Snapshot {
  /// The release of gpuready that took it.
  std::string program;
  /// In UTC, as "2026-12-25T10:00:00Z".
  std::string taken;
  Machine machine;
};

/// Indented ASCII.
std::string write_snapshot(Snapshot snapshot);

/// Reads the JSON wherever it stands in `text`, and sets `place` to its start and end. Nothing if there is none. Throws
/// an Error that names the fault if it is malformed or newer.
std::optional<Snapshot> find_snapshot(std::string_view text, std::pair<std::size_t, std::size_t>* place = nullptr);

}  // namespace gpuready
