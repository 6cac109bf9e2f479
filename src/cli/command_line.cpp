#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "cli/commands.hpp"
#include "cuda/query.hpp"
#include "host/environment.hpp"
#include "host/file_system.hpp"
#include "host/system.hpp"
#include "probe/guest.hpp"
#include "render/json.hpp"
#include "verify/work.hpp"

namespace gpuready {
namespace {

std::shared_ptr<const Knowledge> load_knowledge() {
  TableTexts texts = embedded_tables();
  const auto named = Environment::current().filled("GPUREADY_DATA");
  if (!named) return std::make_shared<const Knowledge>(std::move(texts));
  const FileSystem files;
  const std::string folder = files.absolute(*named);
  try {
    if (!files.list(folder)) throw Error("it is not a folder that can be read");
    for (auto& [name, text] : texts) {
      if (!files.exists(join_path(folder, name))) continue;
      const auto newer = files.read_text(join_path(folder, name));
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

std::string not_empty(const std::string& value) { return value.empty() ? "it is empty" : ""; }

void add_machine_options(CLI::App& command, Options& options) {
  command.add_option("--gpu", options.gpus, "Judge for this GPU instead, such as \"RTX 4090\" or sm_89; it repeats")
      ->type_name("NAME|sm_NN")
      ->allow_extra_args(false);
  command
      .add_option_function<std::string>(
          "--driver", [&](const std::string& value) { options.driver = value; },
          "Judge for this driver instead, such as 535.183.01")
      ->type_name("VERSION|none");
  command.add_flag("--no-live", options.no_live, "Read files only; start neither the driver nor a container engine");
  const auto set_timeout = [&](const std::string& value) {
    double seconds = 0;
    if (!CLI::detail::lexical_cast(replace_all(value, ",", "."), seconds) || !(seconds > 0 && seconds <= 3600)) {
      throw CLI::ValidationError("--timeout", "give a number of seconds, above 0 and up to 3600");
    }
    options.timeout = seconds;
  };
  command
      .add_option_function<std::string>("--timeout", set_timeout,
                                        "Time limit for each check (10, and 3 more for each GPU)")
      ->type_name("SECONDS");
}

CLI::Option* add_root(CLI::App& command, Options& options) {
  return command.add_option("--root", options.root, "Examine this folder as if it were /; nothing in it is run")
      ->type_name("DIR")
      ->check(not_empty);
}

CLI::Option* add_python(CLI::App& command, Options& options) {
  return command
      .add_option("--python", options.python, "The environment's folder or interpreter (default: the active one)")
      ->type_name("ENV");
}

CLI::Option* add_from(CLI::App& command, Options& options) {
  return command.add_option("--from", options.from, "Take the facts from a snapshot or a paste; - is standard input")
      ->type_name("FILE")
      ->check(not_empty);
}

CLI::Option* add_wsl(CLI::App& command, Options& options) {
  return command.add_option("--wsl", options.wsl, "From Windows: examine this WSL distribution")
      ->type_name("NAME")
      ->check(not_empty);
}

/// The ways to say which machine is meant. Returns --from.
CLI::Option* add_sources(CLI::App& command, Options& options) {
  CLI::Option* root = add_root(command, options);
  CLI::Option* from = add_from(command, options)->excludes(root);
  add_wsl(command, options)->excludes(root)->excludes(from);
  add_machine_options(command, options);
  return from;
}

void doctor_options(CLI::App& command, Options& options) {
  command
      .add_option("goals", options.goals,
                  "Answer yes or no for each: gpu, driver, wsl, docker, toolkit, cudnn, torch, tensorflow, jax, cupy, "
                  "onnxruntime, "
                  "mindspore, chainer")
      ->type_name("");
  add_python(command, options)->excludes(add_sources(command, options));
}

void inspect_options(CLI::App& command, Options& options) {
  command.add_option("file", options.file, "A program, library, cubin, PTX or fatbin file, wheel or folder")
      ->required()
      ->type_name("");
  add_root(command, options);
  add_machine_options(command, options);
}

void explain_options(CLI::App& command, Options& options) {
  command
      .add_option("what", options.files,
                  "A log file (default: standard input), a message, an error's number or name, or a cause")
      ->type_name("");
  command.add_flag("--text-only", options.text_only, "Go by the text alone, and leave this machine out");
  CLI::Option* list = command.add_flag("--list", options.list, "List every cause");
  command.add_flag("--markdown", options.markdown, "With --list: write the whole entries as Markdown")->needs(list);
  add_python(command, options);
  add_from(command, options);
  add_machine_options(command, options);
  command.footer("To run a command and explain its output: gpuready explain -- python train.py");
}

void snapshot_options(CLI::App& command, Options& options) {
  command.add_option("-o,--output", options.output, "Write to this file instead of standard output")
      ->type_name("FILE")
      ->check(not_empty);
  command.add_flag("--markdown", options.markdown, "Write a page for a bug report, with the snapshot folded inside");
  add_python(command, options)->excludes(add_sources(command, options));
}

void diff_options(CLI::App& command, Options& options) {
  command.add_option("snapshots", options.files, "The earlier and the later one; or many, or a folder of them")
      ->required()
      ->type_name("");
  command.footer("Exit status: 0 if they are alike, 1 if they differ.");
}

void container_options(CLI::App& command, Options& options) {
  command.add_option("action", "check")->required()->type_name("")->check(CLI::IsMember({"check"}));
  command
      .add_option("what", options.file,
                  "A Dockerfile, Compose file, devcontainer.json, daemon.json, folder (default: this one) or image")
      ->type_name("");
  command.add_option("more", options.files, "Further Compose files, merged in this order")->type_name("");
  add_sources(command, options);
  command.footer("Example: gpuready container check compose.yaml");
}

void verify_options(CLI::App& command, Options& options) {
  command
      .add_option("rungs", options.goals,
                  "driver, toolkit, libraries, frameworks or one by its name (default: all of these); nbody, train")
      ->type_name("");
  command.add_option("--device", options.device, "One GPU by its number, or the CPU (default: every GPU)")
      ->type_name("N|cpu");
  command.add_option("--image", options.image, "Run the checks inside this local image")
      ->type_name("IMAGE")
      ->check(not_empty);
  const auto add_number = [&](const char* name, std::optional<int>& value, int least, int most, const char* help) {
    command
        .add_option_function<int>(
            name, [&value](int number) { value = number; }, help)
        ->type_name("N")
        ->check(CLI::Range(least, most).description(""));
  };
  add_number("--devices", options.devices, 1, 256, "nbody: split it over this many GPUs (all)");
  add_number("--bodies", options.bodies, 256, 1 << 22, "nbody: this many bodies (1024 for each multiprocessor)");
  add_number("--iterations", options.iterations, 1, 10'000, "nbody: this many timed steps (10)");
  command.add_option("--data", options.data, "train: a folder of files in MNIST's format (generated images)")
      ->type_name("DIR")
      ->check(not_empty);
  command.add_option("--framework", options.framework, "train: have this framework do it")
      ->type_name("NAME")
      ->check(not_empty);
  add_number("--epochs", options.epochs, 1, 1000, "train: this many passes (5, or 1 with a framework)");
  add_number("--samples", options.samples, 1000, 1'000'000, "train: this many generated images (60000)");
  add_python(command, options);
  add_wsl(command, options);
  add_machine_options(command, options);
  command.remove_option(command.get_option("--no-live"));
  command.get_option("--timeout")->description("Time limit for each piece of work");
}

struct Command {
  const char* name;
  const char* purpose;
  void (*add_options)(CLI::App&, Options&);
  Outcome (*run)(const std::shared_ptr<const Knowledge>&, const Options&);
};

constexpr std::array<Command, 7> commands{{
    {"doctor", "Examine this machine and name the cause (the default)", doctor_options, doctor_command},
    {"verify", "Prove each layer by running real work on every GPU", verify_options, verify_command},
    {"inspect", "Will this file run on this GPU, and which libraries will it load?", inspect_options, inspect_command},
    {"explain", "Turn an error log or a pasted bug report into its cause", explain_options, explain_command},
    {"snapshot", "Save the facts about this machine, with private names removed", snapshot_options, snapshot_command},
    {"diff", "Show what changed between two snapshots, or group many", diff_options, diff_command},
    {"container", "container check: will this file or image get, and can it use, this GPU?", container_options,
     container_command},
}};

/// `doctor` is the default, and options may come before a command's name.
const Command& put_command_first(Strings& arguments) {
  const Strings with_value{"--gpu", "--driver", "--root",  "--python", "--timeout", "--from",
                           "--wsl", "--device", "--image", "-o",       "--output"};
  if (!arguments.empty() && has(Strings{"-h", "--help", "--version"}, arguments.front())) return commands.front();
  for (auto at = arguments.begin(); at != arguments.end(); ++at) {
    if (const Command* named = first_where(commands, [&](const Command& command) { return *at == command.name; })) {
      std::rotate(arguments.begin(), at, at + 1);
      return *named;
    }
    if (!at->starts_with('-')) break;
    if (has(with_value, *at) && at + 1 != arguments.end()) ++at;
  }
  arguments.insert(arguments.begin(), commands.front().name);
  return commands.front();
}

/// What follows `--` belongs to the user's own command, its options too.
void take_command(Strings& arguments, Options& options) {
  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  if (dashes == arguments.end()) return;
  options.command.assign(dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());
  if (options.command.empty()) throw Error("give a command after --, as in: gpuready explain -- python train.py");
}

Outcome parse_and_run(Strings arguments) {
  Options options;
  CLI::App app("Finds out why CUDA does not work, from the files themselves.", "gpuready");
  app.set_version_flag("--version", "gpuready " GPUREADY_VERSION);
  app.footer("Exit status: 0 fine, 1 a problem was found, 2 bad usage or unreadable input.");
  app.allow_windows_style_options(false);  // a path may start with a slash
  for (const auto& command : commands) {
    CLI::App* parser = app.add_subcommand(command.name, command.purpose)->allow_windows_style_options(false);
    command.add_options(*parser, options);
    parser->add_flag("--json", options.json, "Print one JSON object");
    parser->add_flag("-v,--verbose", options.verbose, "Show every detail");
  }
  app.require_subcommand(1);

  const Command& chosen = put_command_first(arguments);
  if (chosen.run == explain_command) take_command(arguments, options);
  std::reverse(arguments.begin(), arguments.end());
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return {app.help()};
  } catch (const CLI::CallForVersion&) {
    return {app.version() + "\n"};
  } catch (const CLI::ParseError& error) {
    throw Error(strf("{}. See gpuready {} --help", error.what(), chosen.name));
  }
  if (options.json && options.markdown) throw Error("give --json or --markdown, not both");
  if (!options.command.empty() && !options.files.empty()) throw Error("give a file or a command, not both");
  return chosen.run(load_knowledge(), options);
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
  if (!arguments.empty() && arguments[0] == facts_argument)
    return write_to(Stream::output, answer_question(std::make_shared<const Knowledge>(), arguments)) ? fine
                                                                                                     : problem_found;
  const bool json =
      std::find(arguments.begin(), arguments.end(), "--json") < std::find(arguments.begin(), arguments.end(), "--");
  Outcome outcome;
  try {
    outcome = parse_and_run(std::move(arguments));
  } catch (const std::exception& error) {
    write_to(Stream::error, "gpuready: " + printable(error.what()) + "\n");
    outcome = {json ? Json::object({{"schema", 1}, {"error", error.what()}}).str() : "", bad_input};
  }
  if (write_to(Stream::output, outcome.output) || outcome.output.empty()) return outcome.status;
  write_to(Stream::error, "gpuready: cannot write to standard output\n");
  return problem_found;
}

}  // namespace gpuready
