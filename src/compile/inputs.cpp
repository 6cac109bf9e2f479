#include "compile/inputs.hpp"

#include <set>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "host/environment.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"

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

class Finder {
 public:
  explicit Finder(const Strings& flags) {
    for (const auto& directory : flag_values(flags, "-I", "--include-path"))
      directories_.push_back(files_.absolute(directory));
    for (const auto& directory : flag_values(flags, "-isystem", "--system-include"))
      directories_.push_back(files_.absolute(directory));
    for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH"}) {
      for (const auto& directory : words(Environment::current().get(name).value_or(""), on_windows ? ";" : ":"))
        directories_.push_back(files_.absolute(directory));
    }
  }

  void add(const std::string& path, const std::string& plain) {
    if (seen_.insert(files_.in_real_directory(path)).second) inputs_.files.push_back({path, plain});
  }

  Inputs finish() && {
    for (std::size_t next = 0; next < inputs_.files.size() && inputs_.files.size() < most_files; ++next)
      scan(Inputs::File(inputs_.files[next]));
    inputs_.complete = inputs_.complete && inputs_.files.size() < most_files;
    return std::move(inputs_);
  }

 private:
  void scan(const Inputs::File& file) {
    static const Pattern include(R"re((?m)^[ \t]*#[ \t]*include[ \t]*(?:"([^"\n]+)"|<([^>\n]+)>|\w))re");
    if (matches_any({"*.o", "*.obj", "*.a", "*.lib", "*.so", "*.so.*"}, file.path)) return;
    const std::string code = without_comments(files_.read_text(file.path, largest_source).value_or(""));
    if (inputs_.code.size() < largest_source) inputs_.code += code;
    for (const auto& match : include.all(code, most_files)) {
      const std::string name = replace_all(match.groups[0] + match.groups[1], "\\", "/");
      inputs_.complete = inputs_.complete && !name.empty();
      if (const std::string beside = join_path(parent_path(file.path), name);
          !match.groups[0].empty() && files_.is_file(beside)) {
        add(beside, is_absolute(name) ? plain_path(name) : normal_path(join_path(parent_path(file.plain_path), name)));
        continue;
      }
      const auto* directory =
          first_where(directories_, [&](const std::string& one) { return files_.is_file(join_path(one, name)); });
      if (directory != nullptr) add(join_path(*directory, name), normal_path(join_path(plain_path(*directory), name)));
      if (directory != nullptr || !name.empty()) add_once(inputs_.outside_headers, name);
    }
  }

  FileSystem files_;
  Strings directories_;
  std::set<std::string> seen_;
  Inputs inputs_;
};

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

Inputs find_inputs(const Strings& sources, const Strings& flags) {
  const FileSystem files;
  Finder finder(flags);
  const auto add = [&](const std::string& typed) {
    finder.add(files.absolute(typed), plain_path(files.absolute(typed)));
  };
  for (const auto& typed : sources) {
    try {
      static_cast<void>(files.open(files.absolute(typed)));
    } catch (const Error& error) {
      throw Error(strf("{}: {}", typed, error.what()));
    }
    add(typed);
  }
  for (const auto& word : words(join(flags, "\n"), "\n=,")) {
    if (files.is_file(files.absolute(word))) add(word);
  }
  for (const auto& directory : flag_values(flags, "-L", "--library-path")) {
    for (const auto& name : flag_values(flags, "-l", "--library")) {
      const std::string path = join_path(directory, on_windows ? name + ".lib" : "lib" + name + ".a");
      if (files.is_file(files.absolute(path))) add(path);
    }
  }
  return std::move(finder).finish();
}

}  // namespace gpuready
