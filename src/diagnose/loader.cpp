#include "diagnose/rule.hpp"

namespace gpuready {

Message describe_search(FoundBy found_by) {
  if (found_by == FoundBy::cache) return msg::from_loader_cache();
  if (found_by == FoundBy::default_directory) return msg::from_default_directory();
  if (found_by == FoundBy::path) return msg::by_its_path();
  if (found_by == FoundBy::system_directory) return msg::from_windows_directory();
  if (found_by == FoundBy::program_directory) return msg::from_program_directory();
  if (found_by == FoundBy::added_directory) return msg::from_added_directory();
  return msg::through_search_path(found_by == FoundBy::preload ? "LD_PRELOAD" : name_of(found_by));
}

Remedy find_libraries_in(const Situation& situation, const std::string& directory, const Framework* framework) {
  const auto& python = situation.machine.python;
  // Windows has no RPATH, so a toolkit's and cuDNN's directories belong on the account's PATH. A wheel's never do.
  const bool windows = situation.machine.python_is_for_windows();
  const bool for_all = windows ? !contains(directory, "/site-packages/") : framework == nullptr;
  return ChangeVariable{ChangeVariable::How::prepend, windows ? "PATH" : "LD_LIBRARY_PATH", directory,
                        for_all || !python ? "" : python->prefix};
}

std::vector<Remedy> stop_loading(const std::string& path, FoundBy found_by, DriverLibrary::Kind kind) {
  const std::string directory = parent_path(path);
  // A DLL's directory is on PATH for other files too.
  if (lower(path).ends_with(".dll"))
    return {Advice{msg::move_dll({.directory = to_windows_path(directory), .file = file_name(path)})}};
  if (found_by == FoundBy::library_path)
    return {ChangeVariable{ChangeVariable::How::drop_entry, "LD_LIBRARY_PATH", directory}};
  if (found_by == FoundBy::preload) return {Advice{msg::stop_preloading(file_name(path))}};
  const bool listed = found_by == FoundBy::cache && (contains(directory, "/stubs") || contains(directory, "compat"));
  return {listed || kind == DriverLibrary::Kind::stub ? Remedy(HideFromLoader{path, listed})
                                                      : Advice{msg::move_library(path)},
          Action::refresh_loader_cache};
}

}  // namespace gpuready
