#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/requirement.hpp"
#include "knowledge/knowledge.hpp"

namespace gpuready {

struct Goal {
  std::string id;
  /// "==12.*"; empty for any version.
  std::string specifiers;
  /// From a local version such as +cu126.
  std::optional<Version> cuda;
  /// In its standard spelling.
  std::string text;

  static Strings names(const Knowledge& knowledge);
  /// Throws Error for one that is not known.
  static Goal parse(const Knowledge& knowledge, std::string_view typed);
};

/// What the user asks of a plan.
struct Request {
  enum class Place { anywhere, wsl, container };

  std::vector<Goal> goals;
  Place place = Place::anywhere;
  /// Nothing may need an administrator.
  bool as_user = false;
  /// For the archives, and whether it may supply their checksums too.
  std::string mirror;
  bool trust_mirror = false;
  /// The machine's Python is one that the user has named.
  bool python_is_named = false;
  /// Further requirements, and files of them. `listed` is what those files hold, and `unlisted` says that they hold
  /// more than can be held against the installed packages.
  Strings with;
  Strings files;
  Strings listed;
  bool unlisted = false;
  /// What else those need, for an image: the files and directories that they name, relative to the current directory,
  /// and the
  /// ${VARIABLES} that the files use. `unfit_for_image` says why no image can be built with them, if none can.
  Strings local_paths;
  Strings secret_variables;
  bool files_hold_credentials = false;
  std::string unfit_for_image;
  /// The parts that an earlier run began and did not end.
  Strings unfinished;
  /// The directories that an earlier release has put on the whole account's LD_LIBRARY_PATH.
  Strings account_libraries;
  /// The GPU is only described, and not fitted here, so this machine gets no driver for it.
  bool without_driver = false;

  /// Null if it is not asked for.
  [[nodiscard]] const Goal* goal(std::string_view id) const;
  /// Of a goal; empty if it is not asked for.
  [[nodiscard]] std::string specifiers(std::string_view id) const;
  /// Adds goals as typed, with those that they rest on. Throws Error for one that is not known.
  void add_goals(const Knowledge& knowledge, const Strings& typed);
  /// A framework among them becomes a goal: pip alone would take any build of it.
  void add_requirement(const Knowledge& knowledge, const std::string& text, bool from_file);
};

/// The goals in the text of a gpuready.toml. Throws Error for anything else in it.
Strings goals_in_project_file(const std::string& text);

}  // namespace gpuready
