#pragma once

#include <string>
#include <string_view>

namespace gpuready {

/// A file's text as UTF-8 with LF line ends. Reads UTF-16 of either byte order and drops a byte order mark.
std::string decode_text(std::string_view bytes);

std::string from_utf16(std::string_view bytes, bool big_endian);
bool is_utf8(std::string_view text);
bool is_ascii(std::string_view text);

/// `text` as valid UTF-8 that cannot steer a terminal: control characters and stray bytes become \xNN.
std::string printable(std::string_view text);

/// `word` as one word for a POSIX shell, safe to print.
std::string shell_quote(std::string_view word);
/// The same for PowerShell. As an `argument` of a command, a plain word needs no quotes.
std::string powershell_quote(std::string_view word, bool argument = true);

}  // namespace gpuready
