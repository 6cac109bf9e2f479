#pragma once

#include "commands/doctor.hpp"
#include "machine/snapshot/snapshot.hpp"

namespace gpuready {

struct SnapshotArgs {
  FIELDS;
  std::string FIELD(output, output_option());
  bool FIELD(markdown, Option{"--markdown", msg::option_snapshot_markdown()}, tag::Excludes{"--json"});
  std::string FIELD(python, python_option(), tag::MayBeEmpty{});
  SourceArgs FIELD(source);
  MachineArgs FIELD(machine);
  ViewArgs FIELD(view);
};

struct SnapshotResult {
  Destination destination;
  /// Redacted.
  Snapshot snapshot;
  /// Only with --markdown.
  std::optional<Diagnosis> diagnosis;
};

SnapshotResult run_snapshot(const Call& call, const SnapshotArgs& args);

}  // namespace gpuready
