#include "base/encoding.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "cli/commands.hpp"
#include "cli/outputs.hpp"
#include "cli/prepared.hpp"
#include "compile/build.hpp"
#include "host/files/native_files.hpp"
#include "host/system.hpp"
#include "json/json.hpp"
#include "render/page.hpp"

namespace gpuready {

Outcome new_command(const std::shared_ptr<const Knowledge>& /*knowledge*/, const Options& options) {
  const std::string directory = native::portable_path(options.file);
  std::map<std::string, std::string> texts;
  for (const auto& [name, text] : embedded_sample())
    texts[join_path(directory, name.starts_with("vscode/") ? "." + name : name)] = text;
  Outputs outputs;
  Strings written;
  for (const auto& [path, text] : texts) {
    outputs.reserve(path, Replace::nothing, MissingDirectory::make);
    written.push_back(path);
  }
  for (const auto& [path, text] : texts) outputs.write(path, text);
  const std::string next = own_command_line({"profile", join_path(directory, "main.cu")});
  if (options.json) return {Json::object({{"schema", 1}, {"files", written}, {"next", Strings{next}}}).str()};
  Page page(terminal_of(Stream::output));
  page.line({page.mark(Mark::good),
             {join_path(directory, "main.cu"), Tone::strong},
             {" has a divergent and a uniform kernel, and .vscode has tasks for it."}});
  page.line({{"Next, type: "}, {next, Tone::strong}});
  return {page.str()};
}

}  // namespace gpuready
