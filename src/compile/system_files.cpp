#include <set>

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "compile/inputs.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"

namespace gpuready {
namespace {

constexpr const char* header_log = "/headers.d";

}  // namespace

Environment logging_headers(Environment environment, const std::string& scratch) {
  // Unlike DEPENDENCIES_OUTPUT, this lists the system's headers too. GCC would cut the path at a blank, and write to
  // what is left.
  if (!on_windows && !contains(scratch, " ")) environment.set("SUNPRO_DEPENDENCIES", scratch + header_log);
  return environment;
}

Strings logged_headers(const Environment& environment, const std::string& scratch) {
  // The file is in make's syntax.
  std::string text = FileSystem().read_text(scratch + header_log, ByteSource::largest_read).value_or("");
  for (const auto& [from, to] : {std::pair("\\\n", " "), {"\\ ", "\1"}, {"\\#", "#"}, {"$$", "$"}})
    text = replace_all(text, from, to);
  std::set<std::string> paths;
  for (const auto& word : words(text)) {
    if (!word.ends_with(':')) paths.insert(environment.absolute(replace_all(word, "\1", " ")));
  }
  return {paths.begin(), paths.end()};
}

Strings system_candidates(const Environment& environment, const Inputs& inputs, const Strings& arguments,
                          const std::string& toolkit_root) {
  Strings include_directories = flag_values(arguments, "-I", "--include-path");
  Strings library_directories = flag_values(arguments, "-L", "--library-path");
  include_directories.push_back(toolkit_root + "/include");
  append(include_directories,
         on_windows ? directories_in(environment, "INCLUDE") : Strings{"/usr/local/include", "/usr/include"});
  append(library_directories, directories_in(environment, on_windows ? "LIB" : "LIBRARY_PATH"));
  append(library_directories,
         on_windows ? Strings{toolkit_root + "/lib/x64"}
                    : Strings{toolkit_root + "/lib64", toolkit_root + "/lib", "/usr/local/lib", "/usr/local/lib64",
                              strf("/usr/lib/{}-linux-gnu", own_architecture), "/usr/lib64", "/usr/lib"});
  Strings libraries = flag_values(arguments, "-l", "--library");
  libraries.emplace_back("cudart_static");
  Strings paths;
  for (const auto& directory : include_directories) {
    for (const auto& name : inputs.outside_headers) paths.push_back(join_path(environment.absolute(directory), name));
  }
  for (const auto& directory : library_directories) {
    for (const auto& name : libraries) {
      for (const auto& file : on_windows ? Strings{name + ".lib"} : Strings{"lib" + name + ".a", "lib" + name + ".so"})
        paths.push_back(join_path(environment.absolute(directory), file));
    }
  }
  return paths;
}

std::string stamps_of(const Strings& paths) {
  const FileSystem files;
  std::string text;
  for (const auto& path : paths) {
    const bool is_link = native::link_status(path).kind == native::Kind::link;
    text += strf("{}\t{}\n", disk::stamp(is_link ? files.real_path(path).value_or(path) : path), path);
  }
  return text;
}

bool stamps_hold(const std::string& stamps) {
  Strings paths;
  for (const auto& line : lines(stamps)) paths.emplace_back(after(line, "\t"));
  return stamps_of(paths) == stamps;
}

}  // namespace gpuready
