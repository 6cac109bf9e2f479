#include "compile/inputs.hpp"

#include <set>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "msg/compile.hpp"

namespace gpuready {
namespace {

constexpr std::size_t largest_source = 64U << 20U;
constexpr std::size_t most_files = 20'000;

std::string without_comments(const std::string& text) {
  static const Pattern piece(R"re("(?:[^"\\\n]|\\.)*"|'"'|(//[^\n]*|/\*(?s:.*?)\*/))re");
  return piece.replace(text, [&](const Match& match) {
    return match.groups[0].empty() ? text.substr(match.start, match.end - match.start) : " ";
  });
}

/// Adds a file's code to `inputs`, and calls `add` with the path and the plain path of each file that it includes.
void scan_includes(const Inputs::File& file, const Strings& directories, Inputs& inputs, const auto& add) {
  static const Pattern include(R"re((?m)^[ \t]*#[ \t]*include[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>|\w))re");
  const FileSystem files;
  if (matches_any({"*.o", "*.obj", "*.a", "*.lib", "*.so", "*.so.*"}, file.path)) return;
  const std::string code = without_comments(files.read_text(file.path, largest_source).value_or(""));
  if (inputs.code.size() < largest_source) inputs.code += code;
  for (const auto& match : include.all(code, most_files)) {
    const std::string name = replace_all(match.groups[0] + match.groups[1], "\\", "/");
    inputs.complete = inputs.complete && !name.empty();
    if (const std::string beside = join_path(parent_path(file.path), name);
        !match.groups[0].empty() && files.is_file(beside)) {
      add(beside, is_absolute(name) ? plain_path(name) : normal_path(join_path(parent_path(file.plain_path), name)));
      continue;
    }
    const auto* directory =
        first_where(directories, [&](const std::string& one) { return files.is_file(join_path(one, name)); });
    if (directory != nullptr) add(join_path(*directory, name), normal_path(join_path(plain_path(*directory), name)));
    if (directory != nullptr || !name.empty()) add_once(inputs.outside_headers, name);
  }
}

}  // namespace

bool suits_nvcc(std::string_view path) {
  const bool special = any_of(path, [](char c) {
    return (c >= 0 && c < ' ') || contains(on_windows ? "%!^&,;" : "$`\"'\\,", {&c, 1});
  });
  return !special && (on_windows ? is_ascii(path) : is_utf8(path));
}

std::string plain_path(const std::string& path) {
  Strings parts = words(normal_path(path), "/:");
  for (auto& part : parts) {
    const std::string ending = part.substr(std::min(part.rfind('.'), part.size()));
    if (!suits_nvcc(part)) part = short_hash(part) + (suits_nvcc(ending) ? ending : "");
    // nvcc knows endings in lower case only. To GCC, .C means C++ and .c does not.
    if (&part == &parts.back() && is_source_name(part) && ending != lower(ending) && ending != ".C")
      part += lower(ending);
  }
  return join(parts, "/");
}

bool is_source_name(const std::string& path) {
  return matches_any({"*.cu", "*.cpp", "*.cc", "*.cxx", "*.c"}, lower(path));
}

bool is_header_name(const std::string& path) { return matches_any({"*.h", "*.hpp", "*.cuh"}, lower(path)); }

Strings flag_values(const Strings& flags, const std::string& short_name, const std::string& long_name) {
  Strings values;
  for (std::size_t at = 0; at < flags.size(); ++at) {
    const std::string& flag = flags[at];
    if (flag == short_name || flag == long_name) {
      if (++at < flags.size()) append(values, words(flags[at], ","));
    } else if (flag.starts_with(short_name + "=") || flag.starts_with(long_name + "=")) {
      append(values, words(after(flag, "="), ","));
    } else if (short_name.size() == 2 && flag.starts_with(short_name)) {
      append(values, words(flag.substr(2), ","));
    }
  }
  return values;
}

Strings directories_in(const Environment& environment, const std::string& variable) {
  return words(environment.get(variable).value_or(""), on_windows ? ";" : ":");
}

Inputs find_inputs(const Environment& environment, const Strings& sources, const Strings& flags) {
  const FileSystem files;
  Strings directories = flag_values(flags, "-I", "--include-path");
  append(directories, flag_values(flags, "-isystem", "--system-include"));
  for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH"}) append(directories, directories_in(environment, name));
  for (auto& directory : directories) directory = environment.absolute(directory);
  Inputs inputs;
  std::set<std::string> seen;
  const auto add_file = [&](const std::string& path, const std::string& plain) {
    if (seen.insert(files.in_real_directory(path)).second) inputs.files.push_back({path, plain});
  };
  const auto add = [&](const std::string& typed) {
    add_file(environment.absolute(typed), plain_path(environment.absolute(typed)));
  };
  for (const auto& typed : sources) {
    try {
      static_cast<void>(files.open(environment.absolute(typed)));
    } catch (const Error& error) {
      throw Error(msg::source_unreadable({.path = typed, .reason = message_of(error)}));
    }
    add(typed);
  }
  for (const auto& word : words(join(flags, "\n"), "\n=,")) {
    if (files.is_file(environment.absolute(word))) add(word);
  }
  for (const auto& directory : flag_values(flags, "-L", "--library-path")) {
    for (const auto& name : flag_values(flags, "-l", "--library")) {
      const std::string path = join_path(directory, on_windows ? name + ".lib" : "lib" + name + ".a");
      if (files.is_file(environment.absolute(path))) add(path);
    }
  }
  for (std::size_t next = 0; next < inputs.files.size() && inputs.files.size() < most_files; ++next)
    scan_includes(Inputs::File(inputs.files[next]), directories, inputs, add_file);
  inputs.complete = inputs.complete && inputs.files.size() < most_files;
  return inputs;
}

}  // namespace gpuready
