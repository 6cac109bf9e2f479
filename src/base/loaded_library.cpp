#include "base/loaded_library.hpp"

namespace gpuready {

std::string_view name_of(FoundBy rule) {
  switch (rule) {
    case FoundBy::nothing:
      return "not found";
    case FoundBy::path:
      return "path";
    case FoundBy::interpreter:
      return "interpreter";
    case FoundBy::preload:
      return "preload";
    case FoundBy::rpath:
      return "RPATH";
    case FoundBy::library_path:
      return "LD_LIBRARY_PATH";
    case FoundBy::runpath:
      return "RUNPATH";
    case FoundBy::cache:
      return "cache";
    case FoundBy::default_directory:
      return "default";
    case FoundBy::same_package:
      return "same package";
    case FoundBy::program_directory:
      return "program folder";
    case FoundBy::system_directory:
      return "system folder";
    case FoundBy::search_path:
      return "PATH";
    case FoundBy::windows:
      return "part of Windows";
    case FoundBy::added_directory:
      return "added folder";
    case FoundBy::redistributable:
      return "Visual C++ runtime";
  }
  return {};
}

}  // namespace gpuready
