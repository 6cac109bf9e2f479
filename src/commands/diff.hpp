#pragma once

#include "commands/call.hpp"
#include "machine/snapshot/compare.hpp"

namespace gpuready {

struct DiffArgs {
  FIELDS;
  Strings FIELD(snapshots, Option{"snapshots", msg::option_snapshots()}, tag::Required{});
  ViewArgs FIELD(view);
};

/// Machines that are alike, and how they differ from the first group.
struct MachineGroup {
  Strings files;
  std::optional<std::string> cause;
  std::vector<Difference> changes;
  bool odd = false;
};

struct DiffResult {
  /// The largest group first, and then the broken ones.
  std::vector<MachineGroup> groups;
  /// There are just two snapshots.
  bool pair = false;

  [[nodiscard]] int status() const { return groups.size() == 1 ? fine : problem_found; }
};

DiffResult run_diff(const Call& call, const DiffArgs& args);

}  // namespace gpuready
