#include "base/loaded_library.hpp"

#include <array>

#include "msg/base.hpp"

namespace gpuready {
namespace {

/// The JSON value of each rule, in the order of the enum, and its words for people where they differ by language.
constexpr std::array<std::pair<const char*, Message (*)()>, 16> loader_rules{{
    {"not found", msg::found_nowhere},
    {"path", msg::found_by_path},
    {"interpreter", msg::found_as_interpreter},
    {"preload", msg::found_as_preload},
    {"RPATH", nullptr},
    {"LD_LIBRARY_PATH", nullptr},
    {"RUNPATH", nullptr},
    {"cache", msg::found_in_cache},
    {"default", msg::found_by_default},
    {"same package", msg::found_in_package},
    {"program folder", msg::found_beside_program},
    {"system folder", msg::found_in_system_directory},
    {"PATH", nullptr},
    {"part of Windows", msg::found_in_windows},
    {"added folder", msg::found_in_added_directory},
    {"Visual C++ runtime", msg::found_in_redistributable},
}};

}  // namespace

std::string_view name_of(FoundBy rule) { return loader_rules.at(static_cast<std::size_t>(rule)).first; }

Message describe(FoundBy rule) {
  const auto& [name, message] = loader_rules.at(static_cast<std::size_t>(rule));
  return message == nullptr ? verbatim(name) : message();
}

}  // namespace gpuready
