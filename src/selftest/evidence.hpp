#pragma once

#include "host/files/scratch_directory.hpp"
#include "host/process/process.hpp"
#include "machine/snapshot/redact.hpp"
#include "selftest/selftest.hpp"

namespace gpuready {

/// Thrown to end a check as skipped.
struct SkipCheck {
  Message reason;
};

/// The one way in which a check learns anything. On a live machine it does the work, and keeps the result under a
/// name, redacted. In a replay it returns what was kept. So both judge the same bytes with the same code.
/// Each getter throws SkipCheck if the time is up, or if the archive lacks that name.
class Evidence {
 public:
  Evidence(const Environment& environment, std::shared_ptr<const Knowledge> knowledge, const SelftestOptions& options);
  Evidence(const Environment& environment, std::shared_ptr<const Knowledge> knowledge, PackedFiles files);

  /// The redacted facts, which the checks judge.
  [[nodiscard]] const Machine& facts() const { return facts_; }
  /// The facts with their real names, which commands need. In a replay they are the same as facts().
  [[nodiscard]] const Machine& machine() const { return machine_; }
  [[nodiscard]] const Environment& environment() const { return environment_; }
  /// The only directory that may be written to.
  [[nodiscard]] const ScratchDirectory& scratch() const { return scratch_; }
  [[nodiscard]] const PackedFiles& files() const { return files_; }
  [[nodiscard]] bool was_cut_short() const { return cut_short_; }

  /// Runs a command, once for each name. `variables` are NAME=value.
  ProcessResult run(const std::string& name, const Strings& command, std::chrono::seconds limit,
                    const Strings& variables = {});
  /// Like run(), for a command of gpuready's.
  ProcessResult run_own(const std::string& name, Strings arguments, std::chrono::seconds limit,
                        const Strings& variables = {});
  /// Runs a command on evidence that is kept already. So it runs in a replay too, and its result is not kept.
  ProcessResult run_again(const std::string& name, const Strings& command, std::chrono::seconds limit);
  /// Returns what `look` finds on the live machine.
  std::string note(const std::string& name, const std::function<std::string()>& look);
  /// Returns the facts as a process with that variable, NAME=value, would find them.
  Machine facts_with(const std::string& name, const std::string& variable);

 private:
  using Clock = std::chrono::steady_clock;

  void isolate_children();
  [[nodiscard]] std::chrono::milliseconds time_left() const;
  void begin(const std::string& name);
  ProcessResult start(const Strings& command, std::chrono::seconds limit, const Strings& variables) const;
  ProcessResult unless_timed_out(const std::string& name, ProcessResult result);
  [[nodiscard]] ProbeOptions probe_options() const;
  /// Removes the private names from `machine`, and keeps it as a snapshot.
  Redactor keep_snapshot(const std::string& file, Machine machine);
  std::string redacted(const std::string& text);
  void keep_run(const std::string& file, const Strings& command, const ProcessResult& result);
  [[nodiscard]] const std::string& kept(const std::string& file) const;
  [[nodiscard]] Machine kept_snapshot(const std::string& file) const;

  std::shared_ptr<const Knowledge> knowledge_;
  /// Empty in a replay.
  std::optional<SelftestOptions> live_;
  Clock::time_point start_ = Clock::now();
  ScratchDirectory scratch_;
  Environment environment_;
  Strings child_variables_;
  Machine machine_;
  Machine facts_;
  std::optional<Redactor> redactor_;
  PackedFiles files_;
  bool cut_short_ = false;
};

}  // namespace gpuready
