#pragma once

#include <string>
#include <string_view>

// Paths are UTF-8 strings with forward slashes on every platform, so that facts about one machine can be judged on
// another. Nothing here touches the disk.
namespace gpuready {

/// In Windows, the directory for files that CUDA's tools read, if the user's profile is not named in ASCII.
inline constexpr const char* ascii_directory = "C:/gpu";

bool is_absolute(std::string_view path);
/// Returns `name` under `directory`, or `name` alone if it is absolute.
std::string join_path(std::string_view directory, std::string_view name);
std::string parent_path(std::string_view path);
std::string file_name(std::string_view path);
/// Removes `.`, `..` and doubled slashes without regard to links.
std::string normal_path(std::string_view path);
bool is_within(std::string_view path, std::string_view directory);
/// Returns a Windows path with forward slashes, and without quotes round it or a \\?\ in front.
std::string from_windows_path(std::string_view path);
/// Returns the path with backslashes. A path from the top of a mounted disk is taken to be on C:.
std::string to_windows_path(std::string_view path);

}  // namespace gpuready
