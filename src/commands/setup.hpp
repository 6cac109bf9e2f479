#pragma once

#include "commands/install/change_session.hpp"
#include "commands/install/request.hpp"

namespace gpuready {

struct SetupArgs {
  FIELDS;
  RequestArgs FIELD(request);
  ChangeArgs FIELD(change);
  ViewArgs FIELD(view);
};

ChangeResult run_setup(const Call& call, const SetupArgs& args);

}  // namespace gpuready
