#pragma once

#include "commands/install/request.hpp"
#include "commands/install/survey.hpp"
#include "diagnose/container/workload.hpp"

namespace gpuready {

inline Strings offer_goals_to_init(const Cursor& cursor) {
  return has(cursor.words_before, "init") ? offer_goals(cursor) : Strings();
}

struct ContainerArgs {
  FIELDS;
  enum class Action { init, check };

  std::optional<Action> FIELD(action, Option{"action", msg::option_action()}, tag::Required{},
                              tag::Choices{"init check"});
  std::string FIELD(what, Option{"what", msg::option_container_what()}, tag::Offer{offer_goals_to_init});
  Strings FIELD(more, Option{"more", msg::option_container_more()});
  std::string FIELD(os, os_option(), tag::Excludes{"--from"}, tag::Offer{offer_systems});
  SourceArgs FIELD(source);
  MachineArgs FIELD(machine);
  ExtrasArgs FIELD(extras);
  bool FIELD(force, Option{"--force", msg::option_container_force()});
  ViewArgs FIELD(view);
};

struct CheckedContainer {
  SharedSituation host;
  Workload workload;
  WorkloadVerdict verdict;
  /// Nothing is wrong, and every service that is meant for the GPU is known to be able to use it.
  bool confirmed = false;

  [[nodiscard]] int status() const { return status_of(verdict.findings); }
};

struct ContainerFiles {
  /// Its plan has no steps.
  Survey survey;
  bool written = false;
  /// The copies that are kept of the files that were replaced.
  Strings copies;
  /// Whether the driver and the engine need no change.
  bool host_is_ready = false;
  std::string next;

  [[nodiscard]] int status() const { return written ? fine : problem_found; }
};

using ContainerResult = std::variant<CheckedContainer, ContainerFiles>;

ContainerResult run_container(const Call& call, const ContainerArgs& args);

}  // namespace gpuready
