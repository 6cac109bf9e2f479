#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "changes/change.hpp"
#include "knowledge/knowledge.hpp"

// A step is done by this process, or by another gpuready: as the administrator, or inside a WSL distribution. Only
// typed changes pass between them.
namespace gpuready {

/// The first argument by which gpuready starts itself for such work.
inline constexpr std::string_view worker_argument = "--internal-change";

/// Who does a step, and where.
struct Hands {
  bool administrator = false;
  /// From Windows; empty for here.
  std::string distribution;

  /// Each time, an administrator has to agree. So steps that follow one another are handed over together.
  [[nodiscard]] bool ask_each_time() const;
  bool operator==(const Hands&) const = default;
};

enum class WorkerAction {
  /// Makes the change.
  make,
  /// Gets what the change needs; without a change, what reverting the step needs.
  fetch,
  /// Makes a change that was fetched.
  commit,
  revert,
  /// Deletes the files that are kept for reverting the step.
  clean,
};

struct Order {
  int step = 0;
  WorkerAction action = WorkerAction::make;
  std::optional<Change> change;
};

struct Receipt {
  /// How many of the orders were carried out, and why the next one was not.
  std::size_t done = 0;
  std::string error;
  /// What could not be reverted.
  Strings left;
  /// Whether a fetch has prepared a change, which is then to be committed.
  bool fetched = false;
  /// The bytes that the changes have kept for undo.
  std::uint64_t kept = 0;
};

Receipt hand_over(const Knowledge& knowledge, const Hands& hands, const std::string& run,
                  const std::vector<Order>& orders);
/// The other end. It trusts nothing in `arguments`, and uses only the tables that are compiled in. Returns what to
/// print.
std::string work_as_told(const Strings& arguments);

}  // namespace gpuready
