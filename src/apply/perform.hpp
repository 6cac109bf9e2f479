#pragma once

#include <string>

#include "apply/ledger.hpp"
#include "changes/change.hpp"
#include "knowledge/knowledge.hpp"
#include "probe/context.hpp"

namespace gpuready {

/// One change, about to be made by this process.
struct Job {
  const Knowledge& knowledge;
  const Change& change;
  Ledger& ledger;

  [[nodiscard]] const std::string& operator[](std::size_t index) const { return change.arguments.at(index); }
  /// The arguments from that one on.
  [[nodiscard]] Strings from(std::size_t index) const {
    return {change.arguments.begin() + static_cast<std::ptrdiff_t>(index), change.arguments.end()};
  }
  /// That argument as an absolute path.
  [[nodiscard]] std::string path(std::size_t index) const;
};

/// Checks the change, makes it, and checks its result. Making it twice is as good as once. Throws Error with the
/// reason.
void perform(const Job& job);

/// Gets all that a change of packages needs, and leaves its environment as it is. Returns false, with nothing done, if
/// the environment is yet to be made. Throws Error with the reason.
bool fetch(const Job& job);
/// Makes the change that fetch() has prepared, and keeps what it replaces. For pip, that is every change that was
/// fetched for the environment. Throws Error with the reason.
void commit(const Job& job);

/// Throws Error with those words, unless it holds.
void require(bool holds, const std::string& otherwise);
/// For the probes that check a result.
Context live_context();

// Each of these takes the verbs of its source file, and returns false for any other.
bool change_packages(const Job& job);
bool change_linux(const Job& job);
bool change_environment(const Job& job);
bool change_with_pip(const Job& job);
bool change_windows(const Job& job);
void unpack(const Job& job);
void change_variable(const Job& job);
void link_libraries(const Job& job);

bool fetch_with_pip(const Job& job);
void commit_with_pip(const Job& job);
void fetch_with_conda(const Job& job);
void install_with_conda(const Job& job);
/// Downloads the packages that reverting these records will install, where they name packages and keep no files.
void fetch_for_revert(const Ledger& ledger);

/// Has `make` fill a new directory. Until it has, a mark says that it is unfinished.
void make_tree(const Job& job, const std::string& directory, const std::function<void()>& make);

/// The variable that gives it pip's index: uv does not read pip's settings.
Strings mirror_for_uv();

/// Whether a new virtual environment has a file of this name, or gets one by being used.
bool is_part_of_bare_environment(const std::string& name);

// Each of these reverts the last record, and returns what it could not revert.
Strings revert_packages(const Ledger& ledger);
Strings revert_pip(const Ledger& ledger);
Strings revert_conda(const Ledger& ledger);
Strings revert_conda_files(const Ledger& ledger);
Strings revert_hook(const Ledger& ledger);
Strings revert_registry(const Ledger& ledger);

}  // namespace gpuready
