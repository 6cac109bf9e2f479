#include "remote/site.hpp"

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/files/directories.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"

namespace gpuready {
namespace {

std::string wsl_program() { return system32_directory() + "/wsl.exe"; }

std::optional<std::string> linux_program() {
  const FileSystem files;
  if (!on_windows) return files.real_path(own_program());
  for (const char* name : {"gpuready-linux", "gpuready"}) {
    const std::string path = join_path(parent_path(own_program()), name);
    if (files.is_file(path)) return path;
  }
  return std::nullopt;
}

}  // namespace

ProcessResult Site::run(const Strings& command) const {
  Strings whole = distribution_.empty() ? Strings() : Strings{wsl_program(), "-d", distribution_, "--exec"};
  append(whole, command);
  return run_process(whole, limit_);
}

ProcessResult Site::locate_program() const {
  const auto path = linux_program();
  // Without the program WSL is started all the same, since its own failure says more.
  const std::string own = on_windows ? to_windows_path(path.value_or(own_program())) : path.value_or("");
  ProcessResult result =
      distribution_.empty() ? ProcessResult{ProcessResult::End::exited, 0, "", own} : run({"wslpath", "-u", own});
  if (result.succeeded() && !path)
    throw Error(strf("the Linux program is missing: put it in {} as gpuready-linux", parent_path(own_program())));
  // Older releases print their warnings here too, in UTF-16.
  const Strings rows = words(result.output, std::string_view("\r\n\0", 3));
  if (result.succeeded()) result.output = rows.empty() ? "" : rows.back();
  return result;
}

ProcessResult Site::ask(const Strings& question) const {
  ProcessResult located = locate_program();
  if (!located.succeeded()) return located;
  Strings command{located.output};
  append(command, question);
  return run(command);
}

Strings Site::own_command(bool as_root) const {
  const ProcessResult located = locate_program();
  if (!located.succeeded()) throw Error(strf("{} does not start: {}", distribution_, complaint_of(located)));
  Strings command{wsl_program(), "-d", distribution_};
  if (as_root) append(command, {"-u", "root"});
  append(command, {"--exec", located.output});
  return command;
}

ProcessResult Site::ask_in_container(const std::string& client, const std::string& image, const Strings& options,
                                     const Strings& question) const {
  ProcessResult located = locate_program();
  if (!located.succeeded()) return located;
  const std::string name = strf("gpuready-{}", std::chrono::system_clock::now().time_since_epoch().count());
  // SELinux would refuse the mounted program, and the GPU's nodes.
  Strings command{client,
                  "run",
                  "--rm",
                  "--name",
                  name,
                  "--pull",
                  "never",
                  "--network",
                  "none",
                  "--security-opt",
                  "label=disable",
                  "--volume",
                  located.output + ":/.gpuready:ro",
                  "--entrypoint",
                  "/.gpuready"};
  append(command, options);
  append(command, {"--", image});
  append(command, question);
  ProcessResult result = run(command);
  // A container outlives its client.
  if (result.end == ProcessResult::End::timed_out) static_cast<void>(run({client, "rm", "--force", name}));
  return result;
}

std::string complaint_of(const ProcessResult& result) {
  constexpr std::size_t longest = 600;
  if (result.end == ProcessResult::End::timed_out) return "it did not answer within the time limit";
  if (!result.reason.empty()) return result.reason;
  Strings said;
  for (const std::string* bytes : {&result.output, &result.errors}) {
    if (trim(*bytes).starts_with('{') || trim(*bytes).starts_with('[')) continue;
    append(said, lines(bytes->find('\0') == std::string::npos ? *bytes : from_utf16(*bytes, false)));
  }
  if (said.empty()) return strf("it ended with status {}", result.status);
  // An error's code comes last.
  const std::string text = join(said, " ");
  return printable(
      text.size() <= longest ? text : text.substr(0, longest / 2) + " ... " + text.substr(text.size() - longest / 2));
}

}  // namespace gpuready
