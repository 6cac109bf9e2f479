#pragma once

#include "commands/machine_choice.hpp"
#include "diagnose/runs.hpp"

namespace gpuready {

struct InspectArgs {
  FIELDS;
  std::string FIELD(file, Option{"file", msg::option_inspect_file()}, tag::Required{}, tag::MayBeEmpty{});
  std::string FIELD(root, root_option());
  MachineArgs FIELD(machine);
  ViewArgs FIELD(view);
};

struct InspectResult {
  SharedSituation situation;
  Inspection inspection;
  RunVerdict verdict;

  [[nodiscard]] int status() const { return verdict.fine() ? fine : problem_found; }
};

InspectResult run_inspect(const Call& call, const InspectArgs& args);

}  // namespace gpuready
