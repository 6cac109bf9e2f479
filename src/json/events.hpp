#pragma once

#include <iosfwd>

#include "json/json.hpp"

// JSON as a stream of events, for text that is too large to hold or whose line numbers matter.
namespace gpuready {

/// Receives a document's parts in order. It bounds the depth and the size itself, by throwing.
class JsonEvents {
 public:
  virtual ~JsonEvents() = default;

  /// `text` is a string's content, a number's digits, "true" or "false", or empty for null.
  virtual void scalar(Json::Kind kind, std::string_view text) = 0;
  virtual void key(std::string_view name) = 0;
  /// `kind` is `list` or `object`.
  virtual void open(Json::Kind kind) = 0;
  virtual void close(Json::Kind kind) = 0;

  /// The line of the present event. It is not counted for a std::istream.
  int line = 1;
};

struct JsonFault {
  /// In bytes.
  std::size_t position = 0;
  /// The parser's own words, without the text that it last read, which may be a password.
  std::string reason;
};

/// These return the first fault of syntax, if there is one.
std::optional<JsonFault> stream_json(std::string_view text, JsonEvents& events);
std::optional<JsonFault> stream_json(std::istream& stream, JsonEvents& events);

}  // namespace gpuready
