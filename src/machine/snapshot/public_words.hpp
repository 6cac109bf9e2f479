#pragma once

#include <string_view>

// The words that may stay in what is shared. Each list is in lower case, with blanks between its words.
namespace gpuready {

/// The words that the names of public directories, files, packages and versions are made of. Digits part two words.
std::string_view words_of_public_names();
/// Those of them that a person may also string together for a project's name, as in "video-server".
std::string_view everyday_words();
/// The further words of gpuready's, the system's and the drivers' error messages, where data/ does not have them.
std::string_view words_of_messages();

}  // namespace gpuready
