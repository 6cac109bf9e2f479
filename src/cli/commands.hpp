#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/text.hpp"
#include "knowledge/knowledge.hpp"

namespace gpuready {

enum ExitStatus { fine = 0, problem_found = 1, bad_input = 2 };

struct Options {
  bool json = false;
  bool verbose = false;
  bool no_live = false;
  std::string root;
  std::string python;
  std::string wsl;
  Strings gpus;
  std::optional<std::string> driver;
  std::optional<double> timeout;
  Strings goals;
  std::string file;
  Strings files;
  std::string from;
  std::string output;
  bool markdown = false;
  bool text_only = false;
  bool list = false;
  /// For `verify`.
  std::string device;
  std::string image;
  std::string data;
  std::string framework;
  std::optional<int> devices;
  std::optional<int> bodies;
  std::optional<int> iterations;
  std::optional<int> epochs;
  std::optional<int> samples;
  /// What follows `--`.
  Strings command;
};

/// What a command has to say. Nothing is printed until it is whole.
struct Outcome {
  std::string output;
  /// An ExitStatus, or that of the user's own command.
  int status = fine;
};

Outcome doctor_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options);
Outcome inspect_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options);
Outcome explain_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options);
Outcome snapshot_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options);
Outcome container_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options);
Outcome verify_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options);
Outcome diff_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options);

/// Parses the command line, runs the command and prints the result.
int run_command_line(Strings arguments);

}  // namespace gpuready
