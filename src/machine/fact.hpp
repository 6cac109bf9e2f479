#pragma once

// What the header of a fact includes: FIELD with its tags, and the types that a snapshot can store.
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/field_tags.hpp"
#include "base/message.hpp"
#include "base/version.hpp"

namespace gpuready {

/// A fact that could not be learnt.
struct Unknown {
  FIELDS;
  /// A noun phrase, or a path.
  Message FIELD(fact, Redact::as_subject);
  Message FIELD(reason);

  /// The path or the URL, if the fact is no more than that; otherwise empty.
  [[nodiscard]] std::string file() const { return fact.id().empty() ? fact.pattern() : ""; }
};

/// A line of a file that the user wrote.
struct SourceLine {
  FIELDS;
  std::string FIELD(file);
  /// From 1, or 0 for the whole file.
  int FIELD(line);

  /// "compose.yaml, line 7"
  [[nodiscard]] Message describe() const;
};

struct ConfigFault {
  FIELDS;
  SourceLine FIELD(place);
  Message FIELD(message);

  /// "compose.yaml, line 7: ..."
  [[nodiscard]] Message describe() const;
};

}  // namespace gpuready
