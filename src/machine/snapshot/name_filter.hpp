#pragma once

#include <map>
#include <set>

#include "base/pattern.hpp"
#include "machine/snapshot/redact.hpp"

namespace gpuready {

/// Keeps the names that are known to be public, and replaces every other by a stand-in such as "private-3fa". A name
/// gets the same stand-in on every machine, so that snapshots can be compared.
class NameFilter {
 public:
  explicit NameFilter(const PrivateNames& names);

  /// Notes a library that a framework ships, so that it keeps its name wherever that stands.
  void learn_public(std::string_view value);
  /// Notes the private names in `value`, so that `message` and `output` also find them outside a path.
  void learn_private(std::string_view value);

  /// For a name, a path, a URL or a list of them. Each directory's name stays or goes as a whole.
  std::string path(std::string_view value);
  /// For a version or a package's name. Each word stays or goes by itself, so that the numbers can still be read.
  std::string label(std::string_view value);
  /// For an error message. Only known words stay.
  std::string message(std::string_view text);
  /// For a tool's whole output. Paths, URLs, programs' names and the names that were learnt go; other words stay.
  std::string output(std::string_view text);
  /// For what output() returns: removes the addresses and the quoted names that an error can hold.
  std::string error_output(std::string_view text);

 private:
  using Words = std::set<std::string, std::less<>>;

  [[nodiscard]] bool is_public(std::string_view name) const;
  [[nodiscard]] bool is_known_word(std::string_view word) const;
  std::string stand_in(std::string_view name);
  std::string name(std::string_view text);
  std::string without_hosts(std::string_view text);
  std::string without_paths(std::string_view text);

  /// Matches the directory of a framework, with what lies in it.
  Pattern framework_files_;
  Words name_words_;
  Strings everyday_words_;
  Words message_words_;
  Words public_libraries_;
  /// Private names that hold a blank, and the uncommon words of all private names.
  Words private_phrases_;
  Words private_words_;
  /// Each stand-in with the name that has it.
  std::map<std::string, std::string> holders_;
};

}  // namespace gpuready
