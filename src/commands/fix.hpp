#pragma once

#include "commands/doctor.hpp"
#include "commands/install/change_session.hpp"
#include "commands/install/request.hpp"

namespace gpuready {

inline Strings offer_goals_or_causes(const Cursor& cursor) {
  return contains(cursor.word, ".") ? offer_causes(cursor) : offer_doctor_goals(cursor);
}

struct FixArgs {
  FIELDS;
  Strings FIELD(what, Option{"what", msg::option_fix_what()}, tag::Offer{offer_goals_or_causes});
  std::string FIELD(python, python_option(), tag::MayBeEmpty{});
  OriginArgs FIELD(origins);
  std::string FIELD(wsl, wsl_option());
  MachineArgs FIELD(machine);
  ChangeArgs FIELD(change);
  bool FIELD(restart_gpus, Option{"--restart-gpus", msg::option_restart_gpus()});
  ViewArgs FIELD(view);
};

ChangeResult run_fix(const Call& call, const FixArgs& args);

/// `fix --restart-gpus`: says what it would end, asks, stops WSL, and disables and enables each NVIDIA GPU.
ChangeResult restart_gpus(const Call& call, const FixArgs& args);

}  // namespace gpuready
