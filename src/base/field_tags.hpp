#pragma once

#include <type_traits>

#include "base/enums.hpp"
#include "base/fields.hpp"

// The tags of a FIELD that is stored, redacted or compared. A fact needs no more than its declaration:
//
//   std::string FIELD(blocked_by, Diff{"driver.blocked-by"});
namespace gpuready {

/// The key in stored files, where that is not the member's name. A released key never changes.
struct StoredAs {
  const char* key;
};

/// How redaction finds the private parts of a fact's text.
enum class Redact {
  /// The default for a string, and the strictest: each name in it stays or goes as a whole.
  as_path,
  /// A version or a package's name: each word stays or goes by itself.
  as_label,
  /// The default for a Message's values: only words that are known from error messages stay.
  as_error,
  /// Like as_error up to the text's first path, and like as_path from there on.
  as_subject,
  /// Only paths and names that are known to be private go.
  as_title,
  /// Environment variables: the names stay, and decide how each value is redacted.
  as_variables,
  /// It is left out whole.
  always,
  /// It comes from a fixed vocabulary, which holds nothing private.
  never,
};

/// The name under which `diff` lists a fact. That of a map is followed by each key.
struct Diff {
  const char* name;
};

/// For an optional whose null means unknown, not absent. `diff` then shows no difference in the facts that match one of
/// these patterns, which are separated by blanks.
struct UnknownIfNull {
  const char* facts;
};

/// Returns the tag of `fallback`'s type among `tags`, or else `fallback`.
template <typename Tag, typename... Tags>
constexpr Tag find_tag(Tag fallback, const Tags&... tags) {
  [[maybe_unused]] const auto take = [&]<typename One>(const One& tag) {
    if constexpr (std::is_same_v<One, Tag>) fallback = tag;
  };
  (take(tags), ...);
  return fallback;
}

}  // namespace gpuready
