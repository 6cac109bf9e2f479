#pragma once

#include "commands/call.hpp"

namespace gpuready {

struct NewArgs {
  FIELDS;
  std::string FIELD(directory, Option{"folder", msg::option_new_directory()}, tag::Required{});
  ViewArgs FIELD(view);
};

struct NewResult {
  Strings files;
  std::string source;
  /// The line that profiles the source.
  std::string next;
};

NewResult run_new(const Call& call, const NewArgs& args);

}  // namespace gpuready
