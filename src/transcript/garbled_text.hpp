#pragma once

#include <map>

#include "base/text.hpp"

namespace gpuready {

/// Makes lines readable that are in a Windows code page, or that were pasted after a wrong decoding (mojibake).
/// uchardet names the code page. Mojibake is not decoded: the phrases that the patterns look for are searched in their
/// garbled forms too, and the rest of the line stays as it is.
class GarbledText {
 public:
  explicit GarbledText(Strings patterns) : patterns_(std::move(patterns)) {}

  /// Returns a line that is not ASCII as UTF-8. The result lives until the next call.
  std::string_view repair(std::string_view line);

 private:
  struct Form {
    /// U+FFFD stands for a character that the wrong decoding lost.
    std::string garbled;
    std::string phrase;
  };
  void add_forms(const std::string& phrase);
  [[nodiscard]] std::string restore_phrases(std::string_view line) const;

  Strings patterns_;
  /// By their first two bytes. They are made for the first line that needs them.
  std::multimap<std::string, Form, std::less<>> forms_;
  /// The work is slow, so the rest of a long log is only decoded, with the code page that was found last.
  std::size_t bytes_to_examine_ = 1U << 20U;
  std::string code_page_ = "CP1252";
  std::string result_;
};

}  // namespace gpuready
