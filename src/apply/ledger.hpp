#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace gpuready {

/// The records of one step: what it changed, kept so that it can be reverted. Each record is stored before its change
/// is made. They lie where the step ran, and those of an administrator's step belong to the administrator.
class Ledger {
 public:
  /// A kind, and then its details.
  using Record = Strings;

  /// Reads those that there are. Throws Error if `run` is no run's name, or if others may write to the directory.
  Ledger(bool administrator, const std::string& run, int step);

  /// Returns its index.
  std::size_t record(Record record);
  [[nodiscard]] const std::vector<Record>& records() const { return records_; }
  void replace(std::size_t index, Record record);
  /// The run's name and the step's number.
  [[nodiscard]] std::string name() const;
  /// Forgets the last, which has been reverted.
  void pop();

  /// Bytes that go with a record, such as a file as it was.
  void attach(std::size_t index, const std::string& name, const std::string& bytes) const;
  [[nodiscard]] std::optional<std::string> attached(std::size_t index, const std::string& name) const;
  /// A directory that goes with a record. It is made if need be.
  [[nodiscard]] std::string attached_directory(std::size_t index, const std::string& name) const;
  /// Stores a file's earlier content where it outlasts these records. Returns the copy's path.
  [[nodiscard]] std::string save_copy(const std::string& path, const std::string& bytes) const;

  /// Something that undo will have to say it cannot revert.
  void lasting(const std::string& what) { record({"lasting", what}); }
  void make_directories(const std::string& path);
  /// Replaces the file, in one step, by what `change` makes of its bytes. One that is absent counts as empty.
  /// The `kind` says how to revert it after later edits: "file" line by line, "json" key by key, "whole"
  /// not at all.
  void edit(const std::string& path, const std::function<std::string(const std::string&)>& change,
            const std::string& kind = "file");
  /// For a file that another program changes.
  void watch(const std::string& path, const std::function<void()>& change);
  void rename(const std::string& from, const std::string& to);
  /// Lists what `directory` holds, for the directory of this record. They differ while that is still being unpacked.
  void list_tree(std::size_t index, const std::string& directory, const Strings& but_for = {}) const;

 private:
  [[nodiscard]] std::string file(const std::string& suffix) const;
  std::size_t keep_original(const std::string& kind, const std::string& path);
  void save() const;

  std::string directory_;
  int step_;
  std::vector<Record> records_;
};

/// The state directory, or the administrator's, made if need be. Throws Error if others may write to it.
std::string own_state(bool administrator);
/// Those of this file, which a run that was killed in the middle of a write has left.
void remove_drafts(const std::string& path);
/// A whole file. Nothing if it is absent; throws Error if it is there and cannot be read, or is too large to edit.
std::optional<std::string> read_whole(const std::string& path);

/// Reverts the records, last first. Returns what could not be reverted. Throws Error if trying again might help.
Strings revert(Ledger& ledger);

}  // namespace gpuready
