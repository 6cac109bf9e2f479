#include "remote/command_runner.hpp"

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "host/files/directories.hpp"
#include "host/files/file_system.hpp"
#include "msg/remote.hpp"

namespace gpuready {
namespace {

std::string wsl_program(const Environment& environment) { return system32_directory(environment) + "/wsl.exe"; }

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

ProcessResult CommandRunner::run(const Strings& command) const {
  if (distribution_.empty()) return run_process(environment_, command, {.time_limit = limit_});
  Strings whole{wsl_program(environment_), "-d", distribution_, "--exec"};
  append(whole, command);
  ProcessResult result = run_process(environment_.with({"WSL_UTF8=1"}), whole, {.time_limit = limit_});
  result.output = decode_wsl_output(result.output);
  result.errors = decode_wsl_output(result.errors);
  return result;
}

ProcessResult CommandRunner::locate_gpuready() const {
  const auto path = linux_program();
  // Without the program WSL is started all the same, since its own failure says more.
  const std::string own = on_windows ? to_windows_path(path.value_or(own_program())) : path.value_or("");
  ProcessResult result =
      distribution_.empty() ? ProcessResult{ProcessResult::End::exited, 0, {}, own} : run({"wslpath", "-u", own});
  if (result.succeeded() && !path) throw Error(msg::linux_program_missing(parent_path(own_program())));
  // Older releases print their warnings here too.
  const Strings rows = lines(result.output);
  if (result.succeeded()) result.output = rows.empty() ? "" : rows.back();
  return result;
}

ProcessResult CommandRunner::run_gpuready(const Strings& arguments) const {
  ProcessResult located = locate_gpuready();
  if (!located.succeeded()) return located;
  Strings command{located.output};
  append(command, arguments);
  return run(command);
}

Strings CommandRunner::gpuready_command(User user) const {
  const ProcessResult located = locate_gpuready();
  if (!located.succeeded())
    throw Error(msg::distribution_fails({.distribution = distribution_, .reason = describe_failure(located)}));
  Strings command{wsl_program(environment_), "-d", distribution_};
  if (user == User::root) append(command, {"-u", "root"});
  append(command, {"--exec", located.output});
  return command;
}

ProcessResult CommandRunner::run_gpuready_in_container(const std::string& client, const std::string& image,
                                                       const Strings& options, const Strings& arguments) const {
  ProcessResult located = locate_gpuready();
  if (!located.succeeded()) return located;
  const std::string name = strf("gpuready-{}", std::chrono::system_clock::now().time_since_epoch().count());
  Strings command{client, "run", "--rm", "--name", name, "--pull", "never", "--network", "none"};
  // SELinux would refuse the mounted program, and the GPU's nodes.
  append(command, {"--security-opt", "label=disable"});
  append(command, {"--volume", located.output + ":/.gpuready:ro", "--entrypoint", "/.gpuready"});
  append(command, options);
  append(command, {"--", image});
  append(command, arguments);
  ProcessResult result = run(command);
  // A container outlives its client.
  if (result.end == ProcessResult::End::timed_out) static_cast<void>(run({client, "rm", "--force", name}));
  return result;
}

Message describe_failure(const ProcessResult& result) {
  constexpr std::size_t longest = 600;
  if (result.end == ProcessResult::End::timed_out) return msg::timed_out();
  if (!result.reason.empty()) return result.reason;
  Strings printed;
  for (const std::string* bytes : {&result.output, &result.errors}) {
    if (trim(*bytes).starts_with('{') || trim(*bytes).starts_with('[')) continue;
    append(printed, lines(decode_wsl_output(*bytes)));
  }
  if (printed.empty()) return msg::ended_with_status(result.status);
  // An error's code comes last.
  const std::string text = join(printed, " ");
  if (text.size() <= longest) return verbatim(printable(text));
  return verbatim(printable(text.substr(0, longest / 2) + " ... " + text.substr(text.size() - longest / 2)));
}

std::string decode_wsl_output(std::string_view bytes) {
  constexpr std::string_view line_end("\r\0\n\0", 4);
  const auto last = bytes.rfind(line_end);
  const std::size_t own = last == std::string_view::npos ? 0 : last + line_end.size();
  return decode_text(bytes.substr(0, own), encoding::utf16le).append(bytes.substr(own));
}

}  // namespace gpuready
