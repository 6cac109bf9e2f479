// From the arguments to an exit status, also where one gpuready starts another.
#include <algorithm>

#include "apply/journal.hpp"
#include "base/credentials.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "cli/commands.hpp"
#include "cli/prepared.hpp"
#include "cli/usage.hpp"
#include "cuda/query.hpp"
#include "host/environment.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/process/attached.hpp"
#include "host/system.hpp"
#include "json/json.hpp"
#include "probe/guest.hpp"
#include "verify/work.hpp"

namespace gpuready {
namespace {

std::shared_ptr<const Knowledge> load_knowledge() {
  TableTexts texts = embedded_tables();
  const auto named = Environment::current().filled("GPUREADY_DATA");
  if (!named) return std::make_shared<const Knowledge>(std::move(texts));
  const FileSystem files;
  const std::string directory = files.absolute(*named);
  try {
    if (!files.list(directory)) throw Error("it is not a folder that can be read");
    for (auto& [name, text] : texts) {
      if (!files.exists(join_path(directory, name))) continue;
      const auto newer = files.read_text(join_path(directory, name));
      if (!newer) throw Error(name + " cannot be read");
      text = *newer;
    }
    auto knowledge = std::make_shared<const Knowledge>(texts);
    static_cast<void>(knowledge->causes());  // so that a fault in it is reported here
    return knowledge;
  } catch (const Error& error) {
    throw Error(strf("GPUREADY_DATA={}: {}", *named, error.what()));
  }
}

/// The command line of the last unfinished run, in that run's directory. It is planned and shown anew, like any other.
Invocation resumed(const Options& options) {
  const std::string& command = options.arguments.front();
  std::vector<Journal> journals = read_journals();
  std::erase_if(journals, [&](const Journal& one) {
    return one.state != "unfinished" || one.arguments.empty() || one.arguments.front() != command;
  });
  if (journals.empty())
    throw Error(strf("no run of gpuready {} is unfinished; gpuready undo --list shows them all", command));
  if (!options.goals.empty()) throw Error("give goals or --resume, not both");
  if (contains(join(journals.back().arguments, " "), hidden_credential))
    throw Error(
        strf("that run was given a password or a token, which is not stored. To go on, repeat its command in {}",
             journals.back().directory));
  disk::enter(journals.back().directory);
  Invocation earlier = parse_command_line(journals.back().arguments);
  // Consent is never taken from a journal.
  for (const auto flag : {&Options::yes, &Options::dry_run, &Options::json, &Options::verbose})
    earlier.options.*flag = options.*flag;
  earlier.options.no_verify = earlier.options.no_verify || options.no_verify;
  return earlier;
}

Outcome parse_and_run(Strings arguments) {
  if (arguments.size() >= 2 && arguments[0] == complete_argument)
    return {completions(*load_knowledge(), {arguments.begin() + 2, arguments.end()}, after(arguments[1], "="))};
  Invocation invocation = parse_command_line(std::move(arguments));
  if (invocation.options.resume) invocation = resumed(invocation.options);
  return invocation.run == nullptr ? Outcome{invocation.text} : invocation.run(load_knowledge(), invocation.options);
}

Machine examine_as_guest(const ProbeOptions& options) {
  const auto knowledge = std::make_shared<const Knowledge>();
  return options.planning ? probe_prepared(knowledge, options) : probe(knowledge, options);
}

int answer(const std::string& text) { return write_to(Stream::output, text) ? fine : problem_found; }

/// Windows closes a double-clicked program's window as it ends.
void keep_window_open() {
  write_to(Stream::error, strf("\nFor the other commands, open PowerShell and type: & {} help\n"
                               "Press Enter to close this window. ",
                               powershell_quote(to_windows_path(own_program()), false)));
  read_line();
}

}  // namespace

int run_command_line(Strings arguments) {
  if (arguments.size() == 2 && arguments[0] == driver_query_argument) {
    answer_driver_query(arguments[1]);
    return fine;
  }
  if (!arguments.empty() && arguments[0] == work_argument) {
    do_work({arguments.begin() + 1, arguments.end()});
    return fine;
  }
  if (!arguments.empty() && arguments[0] == shell_argument) {
    take_variables_from_shell();
    arguments.erase(arguments.begin());
  }
  if (!arguments.empty() && arguments[0] == facts_argument) return answer(answer_question(arguments, examine_as_guest));
  if (!arguments.empty() && arguments[0] == worker_argument)
    return answer(work_as_told({arguments.begin() + 1, arguments.end()}));
  const std::string own = join({arguments.begin(), std::find(arguments.begin(), arguments.end(), "--")}, "\n") + "\n";
  const bool json = any_of(Strings{"\n--json\n", "\n--format\njson\n", "\n--format=json\n"},
                           [&](const std::string& word) { return contains("\n" + own, word); });
  const bool double_clicked = arguments.empty() && has_own_window();
  Outcome outcome;
  try {
    outcome = parse_and_run(std::move(arguments));
  } catch (const std::exception& error) {
    const std::string reason = dynamic_cast<const std::bad_alloc*>(&error) != nullptr
                                   ? "there is not enough memory for this input"
                                   : without_credentials(error.what());
    write_to(Stream::error, "gpuready: " + printable(reason) + "\n");
    outcome = {json ? Json::object({{"schema", 1}, {"error", reason}}).str() : "", bad_input};
  }
  if (json) outcome.output = without_credentials(outcome.output);
  const bool written = write_to(Stream::output, outcome.output) || outcome.output.empty();
  if (double_clicked) keep_window_open();
  if (written) return outcome.status;
  write_to(Stream::error, "gpuready: cannot write to standard output\n");
  return problem_found;
}

}  // namespace gpuready
