#include "compile/output.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/files/native_files.hpp"
#include "host/system.hpp"

namespace gpuready {
namespace {

std::string early_ending(const Strings& flags) {
  const auto gives = [&](const Strings& spellings) {
    return any_of(flags, [&](const std::string& flag) { return has(spellings, flag); });
  };
  if (gives({"-ptx", "--ptx"})) return ".ptx";
  if (gives({"-cubin", "--cubin"})) return ".cubin";
  if (gives({"-fatbin", "--fatbin"})) return ".fatbin";
  if (!gives({"-c", "--compile", "-dc", "--device-c", "-dw", "--device-w"})) return "";
  return on_windows ? ".obj" : ".o";
}

}  // namespace

bool stops_early(const Strings& flags) { return !early_ending(flags).empty(); }

std::string output_of(const Strings& sources, const Strings& flags, const std::string& typed) {
  if (sources.size() > 1 && stops_early(flags))
    throw Error("with -c, -ptx and the like each source makes a file of its own. Build one at a time");
  const std::string name = file_name(native::portable_path(sources.front()));
  const std::string ending = on_windows && !stops_early(flags) ? ".exe" : early_ending(flags);
  std::string output = typed.empty() ? name.substr(0, name.rfind('.')) + ending : typed;
  if (on_windows && !contains(file_name(native::portable_path(output)), ".")) output += ending;
  if (is_source_name(output) || is_header_name(output))
    throw Error(strf("{} is a source's name, so the program cannot have it. Give another with -o", output));
  return output;
}

}  // namespace gpuready
