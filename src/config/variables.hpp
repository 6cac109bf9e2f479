#pragma once

#include <functional>
#include <map>

#include "base/text.hpp"

// The shell's notation, as Dockerfiles, Compose files and .env files borrow it. Nothing is ever run.
namespace gpuready {

using Variables = std::map<std::string, std::string>;
using Lookup = std::function<std::optional<std::string>(const std::string&)>;

/// Fills in $NAME and ${NAME}, the latter also with :-, :+ and :? or the same without the colon. Throws Error for a
/// malformed one, and for a required variable that has no value.
std::string expand_variables(std::string_view text, const Lookup& lookup);
/// The same, but what would be refused stays as it is written.
std::string expand_or_keep(const std::string& text, const Lookup& lookup);

/// Words without their quotes. Whatever ends a command, such as && or a line end, becomes the word ";".
Strings shell_words(std::string_view text);

/// NAME=value lines. Outside single quotes, a value may use the variables of `lookup` and of the lines before.
Variables read_env_file(std::string_view text, const Lookup& lookup);

}  // namespace gpuready
