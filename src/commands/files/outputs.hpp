#pragma once

#include "commands/call.hpp"

namespace gpuready {

/// Which existing file an output may replace. It never replaces an input.
enum class Replace {
  nothing,
  /// One that Outputs::copy() made and that has not changed since. For a name that gpuready chooses.
  own_copy,
  /// A page that gpuready wrote, or an empty file.
  own_page,
  /// Text that is not source code.
  text,
  /// One that the command has read only to keep a copy of it, at the user's wish.
  after_backup,
  /// For a name that the user typed.
  anything
};

enum class MissingDirectory { refuse, make };

/// The files that one command writes, and the one place that decides whether it may. Reserve each before the work
/// begins; it is checked again when it is written. Every refusal is an Error that names the file and the cause.
///
/// The inputs are the files given here, standard input, gpuready itself, and all that was read through FileSystem.
/// They are recognised by any path or link.
class Outputs {
 public:
  /// Names are as the user typed them. One that is empty or names no file does no harm.
  explicit Outputs(const Call& call, Strings inputs = {})
      : environment_(call.environment), files_read_(call.files_read), inputs_(std::move(inputs)) {}
  void add_inputs(const Strings& inputs);

  /// Throws unless `name` may be written and can be.
  void reserve(const std::string& name, Replace replace, MissingDirectory directory = MissingDirectory::refuse);
  /// Whether writing `name` would lose nothing. Its directory may still be read-only.
  [[nodiscard]] bool is_free(const std::string& name, Replace replace) const;

  /// These replace a reserved file in one step.
  void write(const std::string& name, std::string_view bytes) const;
  void copy(const std::string& from, const std::string& name) const;
  /// Removes `name` if copy() made it, and it is neither changed nor an input.
  void remove_own_copy(const std::string& name) const;

 private:
  struct Output {
    std::string name;
    Replace replace = Replace::nothing;
    MissingDirectory directory = MissingDirectory::refuse;
  };

  /// Returns what writing the output would destroy; nothing if it is allowed.
  [[nodiscard]] std::optional<Message> objection(const Output& output) const;
  /// Checks a reserved output again, makes its directory, and returns its absolute path.
  [[nodiscard]] std::string prepare(const std::string& name) const;

  Environment environment_;
  ReadLog files_read_;
  Strings inputs_;
  std::vector<Output> reserved_;
};

/// Where the front end is to put a command's report.
struct Destination {
  Outputs outputs;
  /// Reserved in `outputs`; empty for standard output.
  std::string file;
};

inline Option output_option() { return {"-o,--output FILE", msg::option_output()}; }
/// Whether the value of -o names a file.
bool names_file(const std::string& output);
/// Reserves the file that -o names, if any, for a command whose input is `from`.
Destination reserve_destination(const Call& call, const std::string& output, const std::string& from);

}  // namespace gpuready
