#pragma once

#include "machine/machine.hpp"

// A Machine as versioned JSON. docs/snapshots.md describes the format.
namespace gpuready {

inline constexpr int snapshot_version = 1;
inline constexpr std::size_t largest_snapshot = 16U << 20U;

struct Snapshot {
  FIELDS;
  /// The release of gpuready that took it.
  std::string FIELD(program);
  /// In UTC, as "2026-12-25T10:00:00Z".
  std::string FIELD(taken);
  Machine FIELD(machine);
};

/// Indented ASCII.
std::string write_snapshot(const Snapshot& snapshot);

/// Reads the JSON wherever it stands in `text`, and sets `span` to its start and end. Nothing if there is none. Throws
/// an Error that names the fault if it is malformed or newer.
std::optional<Snapshot> find_snapshot(std::string_view text, std::pair<std::size_t, std::size_t>* span = nullptr);

}  // namespace gpuready
