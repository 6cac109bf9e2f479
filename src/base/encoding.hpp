#pragma once

#include <string>
#include <string_view>

// The one place where bytes become text. iconv or Windows does the work, and nothing guesses an encoding.
namespace gpuready {

/// Encodings by iconv's names. A Windows code page is "CP936" and the like.
namespace encoding {
inline constexpr const char* utf8 = "UTF-8";
inline constexpr const char* utf16le = "UTF-16LE";
inline constexpr const char* utf16be = "UTF-16BE";
inline constexpr const char* latin1 = "ISO-8859-1";
}  // namespace encoding

inline constexpr std::string_view replacement_character = "\uFFFD";

/// Turns a stream of bytes into UTF-8, piece by piece. A byte order mark selects the encoding and is dropped. Bytes
/// that are taken to be UTF-8 already are not changed, and neither are line ends.
class TextDecoder {
 public:
  /// `without_mark` is UTF-8 or UTF-16.
  explicit TextDecoder(std::string without_mark = encoding::utf8) : encoding_(std::move(without_mark)) {}

  /// Returns the text so far. A UTF-16 character that `bytes` cuts in two is kept for the next call.
  std::string feed(std::string_view bytes);
  /// Returns the text that was kept back.
  std::string finish();

 private:
  void read_mark();
  /// Takes `count` bytes from the start of `pending_`.
  std::string decode(std::size_t count);

  std::string encoding_;
  std::string pending_;
  bool started_ = false;
};

/// Returns a whole file or a tool's output as UTF-8 with LF line ends, decoded as TextDecoder does. For a tool that
/// writes no byte order mark, name the encoding that it documents.
std::string decode_text(std::string_view bytes, const std::string& without_mark = encoding::utf8);

/// Converts to UTF-8 or to a code page. What cannot be converted becomes U+FFFD or a question mark. If the system lacks
/// one of the encodings, the bytes are returned as they are.
std::string convert_encoding(std::string_view bytes, const std::string& from, const std::string& to = encoding::utf8);

/// Whether the bytes start with UTF-16's byte order mark.
bool has_utf16_mark(std::string_view bytes);
bool is_utf8(std::string_view text);
bool is_ascii(std::string_view text);

/// Returns `text` as valid UTF-8 that cannot steer a terminal: control characters and stray bytes become \xNN.
std::string printable(std::string_view text);

/// Returns `word` as one word for a POSIX shell, safe to print.
std::string shell_quote(std::string_view word);
/// Returns `word` as one argument of a PowerShell command, safe to print. A plain word gets no quotes.
std::string powershell_quote(std::string_view word);
/// Returns `text` as a PowerShell string, always in quotes.
std::string powershell_string(std::string_view text);

}  // namespace gpuready
