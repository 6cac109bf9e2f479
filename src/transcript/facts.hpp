#pragma once

#include "base/pattern.hpp"
#include "knowledge/knowledge.hpp"
#include "machine/transcript.hpp"

// Pasted output of other tools, read into a Machine. Whatever the text does not say stays unknown.
namespace gpuready {

/// Where the text comes from, going by its paths and messages.
struct Origin {
  bool windows = false;
  bool wsl = false;
  bool container = false;
};

Transcript read_facts(const Knowledge& knowledge, std::string_view text, Origin origin);

/// The entries of Transcript::sources that are not the names of commands. They are values in JSON.
namespace fact_source {
inline constexpr const char* log = "the log";
inline constexpr const char* environment = "the environment";
inline constexpr const char* banner = "the module's banner";
inline constexpr const char* package_list = "a package list";
inline constexpr const char* snapshot = "a snapshot";
}  // namespace fact_source

/// Returns an entry of Transcript::sources for people. Most are the names of commands, and stay as they are.
Message describe_source(const std::string& source);

/// What the readers share. In their patterns a space stands for any blanks or none, line ends included.
struct FactReader {
  /// Returns the groups of each match. A match notes `source` as one that was read.
  std::vector<Strings> all(const char* source, std::string_view pattern);
  /// Returns the groups of the first match; empty if there is none.
  Strings first(const char* source, std::string_view pattern);
  /// Returns the first group of the last match: people paste what they had, and then what they have now.
  std::optional<Version> version(const char* source, std::string_view pattern);
  [[nodiscard]] bool says(std::string_view pattern) const;

  const Knowledge& knowledge;
  std::string_view text;
  Machine& machine;
  Strings& sources;
};

void read_system(FactReader& reader, Origin origin);
void read_gpus(FactReader& reader);
void read_driver(FactReader& reader);
void read_toolkit(FactReader& reader);
void read_python(FactReader& reader);

}  // namespace gpuready
