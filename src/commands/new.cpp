#include "commands/new.hpp"

#include "base/path.hpp"
#include "commands/files/outputs.hpp"
#include "compile/build.hpp"
#include "host/files/native_files.hpp"

namespace gpuready {

NewResult run_new(const Call& call, const NewArgs& args) {
  const std::string directory = native::portable_path(args.directory);
  std::map<std::string, std::string> texts;
  for (const auto& [name, text] : embedded_sample())
    texts[join_path(directory, name.starts_with("vscode/") ? "." + name : name)] = text;
  const std::string source = join_path(directory, "main.cu");
  NewResult result{{}, source, call.line_to_type({"profile", source})};
  Outputs outputs(call);
  for (const auto& [path, text] : texts) {
    outputs.reserve(path, Replace::nothing, MissingDirectory::make);
    result.files.push_back(path);
  }
  for (const auto& [path, text] : texts) outputs.write(path, text);
  return result;
}

}  // namespace gpuready
