#pragma once

#include <cstdint>
#include <string>

#include "apply/clone.hpp"
#include "apply/installed.hpp"
#include "apply/ledger.hpp"

// Replacing packages in an environment so that it can be reverted with no index and no package manager: every file
// that goes is kept inside the environment until undo puts it back or `undo --clean` deletes it.
namespace gpuready {

struct Exchange {
  /// The entries that go, and those that come. One that is replaced is in both.
  Listing old_files;
  Listing new_files;
  /// All of the environment's packages.
  InstalledPackages old_packages;
  InstalledPackages new_packages;

  /// Fills in the entries that differ between two listings.
  void compare(const Listing& before, const Listing& after);
  /// Stores this with the record of that index.
  void attach(const Ledger& ledger, std::size_t index) const;
  /// Moves the old files from the directory `from` to where the last record keeps them. It can be repeated.
  void keep_old_files(const Ledger& ledger, const std::string& from) const;
};

/// A record's kind is followed by the environment, the name of its kept files there, and any further `details`.
Ledger::Record exchange_record(const Ledger& ledger, const std::string& kind, const std::string& root,
                               const Strings& details = {});
/// Reverts the last record, and returns what stays. Throws Error, with nothing changed, if an old package cannot be
/// restored.
Strings revert_exchange(const Ledger& ledger);

/// The bytes that are kept for undoing this step.
std::uint64_t kept_size(const Ledger& ledger);
/// Deletes them. The step's packages then stay when it is undone.
void delete_kept_files(Ledger& ledger);

}  // namespace gpuready
