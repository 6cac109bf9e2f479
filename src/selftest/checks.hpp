#pragma once

#include "base/error.hpp"
#include "base/format.hpp"
#include "msg/selftest.hpp"
#include "selftest/evidence.hpp"
#include "verify/verify.hpp"

// What the groups of checks share.
namespace gpuready {

using namespace std::chrono_literals;

/// A check that compares several values. It agrees if all of them do, and is skipped if there were none.
class Comparison {
 public:
  /// `witness` is the tool or the source that gpuready is compared with.
  explicit Comparison(const MessageValue& witness) : witness_(witness.message) {}

  void add(const MessageValue& what, const MessageValue& ours, const MessageValue& theirs, bool same);
  void add(const MessageValue& what, const std::string& ours, const std::string& theirs) {
    add(what, ours, theirs, ours == theirs);
  }
  /// Compares the parts that both spell out. Nothing is added if `theirs` is no version.
  void add_version(const MessageValue& what, const std::optional<Version>& ours, std::string_view theirs);
  [[nodiscard]] SelftestCheck result() const;

 private:
  Message witness_;
  Message same_;
  Message different_;
};

inline SelftestCheck agreed(const Message& detail) { return {SelftestCheck::Result::agreed, detail}; }
inline SelftestCheck disagreed(const Message& detail) { return {SelftestCheck::Result::disagreed, detail}; }
/// Says how a process ended, with its last line.
Message describe_end(const ProcessResult& result);
/// Returns the JSON that a command of gpuready's has printed. Throws Error if there is none, or if it reports an error.
Json json_answer(const ProcessResult& result);
/// Returns a JSON string's content, or any other value as JSON writes it. Empty for null.
std::string text_of(const Json& value);
std::string capability_text(const Gpu& gpu);
/// Returns the GPUs that the driver has described. A container's sysfs lists the host's other GPUs too.
std::vector<Gpu> described_gpus(const Machine& machine);

/// What a check judges. A replay can judge only raw answers anew.
enum class Basis { raw_answers, command_verdict };

struct SelftestRun {
  const Knowledge& knowledge;
  Evidence& evidence;
  const Situation situation{knowledge, evidence.facts()};
  std::vector<SelftestCheck> checks;
  /// CUDA's numbers of the GPUs to work on: those that are idle, and later those that have passed the driver's checks.
  std::vector<int> gpus;
  /// Why `gpus` is empty, if it is.
  Message why_no_gpu;
  /// What `verify` has found so far, with CUDA's numbers.
  Checks verified;
  /// Whether the sample has been built and has run.
  bool sample_runs = false;

  /// Adds a check. It is skipped if `judge` throws SkipCheck, and disagrees if that throws Error.
  void check(const std::string& name, Basis basis, const std::function<SelftestCheck()>& judge);
  void skip(const std::string& name, const Message& reason) { checks.push_back({.detail = reason, .name = name}); }
  /// Runs work that adds checks of its own. It is listed under `name` only if it throws.
  void group(const std::string& name, const std::function<void()>& work);
  /// Like group(), but skipped if `gpus` is empty.
  void group_on_gpu(const std::string& name, const std::function<void()>& work);

  /// Throws SkipCheck if `gpus` is empty.
  [[nodiscard]] const Gpu& first_gpu() const;
  /// Throws SkipCheck unless the sample has run on a GPU.
  void require_sample() const;
  [[nodiscard]] const Gpu& gpu(int number) const;
  /// Returns the variables of a child that is to see only the first GPU.
  [[nodiscard]] Strings on_first_gpu() const;
  /// Returns `arguments`, with --python where the machine has one.
  [[nodiscard]] Strings with_python(Strings arguments) const;
  [[nodiscard]] std::string scratch_file(const std::string& name) const;
  /// Whether some of the checks in `verified` that are `counted` have passed, and none has failed.
  [[nodiscard]] bool have_passed(const std::function<bool(const Check&)>& counted) const;
  [[nodiscard]] bool has_passed(const std::string& group) const {
    return have_passed([&](const Check& one) { return one.group == group; });
  }
  [[nodiscard]] DriverAnswer driver_answer(DriverApi api) const;
};

// The groups, in the order in which they run.
void check_driver_facts(SelftestRun& run);
void choose_idle_gpus(SelftestRun& run, const SelftestOptions& options);
void check_own_kernels(SelftestRun& run);
void check_toolkit_and_libraries(SelftestRun& run);
void check_speeds(SelftestRun& run);
void check_sample(SelftestRun& run);
void check_failures(SelftestRun& run);
void check_frameworks(SelftestRun& run);
void check_profilers(SelftestRun& run);
void check_training(SelftestRun& run);

/// Runs `verify LAYER` on the GPUs, adds a check for each of its own, and compares `doctor GOAL` with the outcome.
void verify_layer(SelftestRun& run, const std::string& layer, const std::string& goal);
/// Compares the libraries that gpuready expects the loader to pick with those that a child has listed as mapped.
SelftestCheck compare_mapped(SelftestRun& run, const std::string& name, const std::vector<LoadedLibrary>& expected,
                             const ProcessResult& child);

}  // namespace gpuready
