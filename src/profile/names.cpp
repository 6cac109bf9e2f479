#include "profile/names.hpp"

#include <cxxabi.h>
#include <array>
#include <cstdlib>
#include <memory>

#include "base/format.hpp"
#include "base/pattern.hpp"

namespace gpuready {
namespace {

/// CUPTI's kinds of copy by their numbers, as nvprof spells them. The last three are those of unified memory.
constexpr std::array<std::string_view, 14> directions{"",
                                                      "HtoD",
                                                      "DtoH",
                                                      "HtoA",
                                                      "AtoH",
                                                      "AtoA",
                                                      "AtoD",
                                                      "DtoA",
                                                      "DtoD",
                                                      "HtoH",
                                                      "PtoP",
                                                      "Memory Memcpy HtoD",
                                                      "Memory Memcpy DtoH",
                                                      "Memory Memcpy DtoD"};

/// Cuts the name at the bracket that its last bracket closes.
std::string_view without_parameters(std::string_view name) {
  if (!name.ends_with(')')) return name;
  int depth = 0;
  for (std::size_t at = name.size(); at-- > 1;) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(') --depth;
    if (depth == 0) return name.substr(0, at);
  }
  return name;
}

std::string without(const Pattern& noise, std::string_view name) {
  const std::string shorter = noise.replace(name, [](const Match&) { return ""; });
  return shorter.empty() ? std::string(name) : shorter;
}

}  // namespace

std::uint32_t Names::add(std::string_view text) {
  const auto [entry, is_new] = numbers_.try_emplace(std::string(text), texts_.size());
  if (is_new) texts_.emplace_back(text);
  return entry->second;
}

std::string copy_name(std::int64_t kind) {
  if (kind <= 0 || kind >= std::ssize(directions)) return "[CUDA memcpy Unknown]";
  static const std::map<char, const char*> sides{{'H', "Host"}, {'D', "Device"}, {'A', "Array"}, {'P', "Peer"}};
  const std::string_view letters = directions.at(kind);
  return strf("[CUDA memcpy {}{}-to-{}]", letters.size() > 4 ? "Unified " : "", sides.at(letters[letters.size() - 4]),
              sides.at(letters.back()));
}

std::string copy_name_in(std::string_view text) {
  if (contains(lower(text), "memset")) return memset_name;
  for (std::size_t kind = directions.size(); kind-- > 1;) {
    if (contains(text, directions.at(kind))) return copy_name(static_cast<std::int64_t>(kind));
  }
  return std::string(text);
}

std::string demangled(const std::string& name) {
  if (!name.starts_with("_Z") || name.size() > 4096) return name;
  const std::unique_ptr<char, decltype(&std::free)> plain(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                          std::free);
  return plain ? plain.get() : name;
}

std::string shortened(const std::string& name, std::size_t limit) {
  if (name.size() <= limit) return name;
  std::size_t end = limit - 3;
  while (end > 0 && (static_cast<unsigned char>(name[end]) & 0xC0U) == 0x80) --end;
  return name.substr(0, end) + "...";
}

std::string qualified_name(std::string_view name) {
  static const Pattern noise(
      R"(^void |(?:<unnamed>|\(anonymous namespace\))::|\((?:unsigned )?(?:int|long|bool|short|char)\)|\b(?:int|bool|long)=)");
  return without(noise, without_parameters(name));
}

std::string short_name(std::string_view name) {
  static const Pattern scope(R"(\w+::)");
  return without(scope, qualified_name(name));
}

std::map<std::string, std::string> distinct_names(const Strings& names) {
  std::map<std::string, std::string> shown;
  for (const auto& name : names) shown.try_emplace(name);
  for (auto& [name, form] : shown) form = short_name(name);
  for (const bool whole : {false, true}) {
    std::map<std::string, int> uses;
    for (const auto& [name, form] : shown) ++uses[form];
    for (auto& [name, form] : shown) {
      if (uses[form] > 1) form = whole ? name : qualified_name(name);
    }
  }
  return shown;
}

}  // namespace gpuready
