#include "base/path.hpp"

#include "base/text.hpp"

namespace gpuready {
namespace {

/// The length of "/", "C:/" or nothing.
std::size_t root_length(std::string_view path) {
  if (path.size() >= 3 && is_letter(path[0]) && path.substr(1, 2) == ":/") return 3;
  return path.starts_with('/') ? 1 : 0;
}

std::string_view without_final_slashes(std::string_view path) {
  while (path.size() > root_length(path) && path.ends_with('/')) path.remove_suffix(1);
  return path;
}

}  // namespace

bool is_absolute(std::string_view path) { return root_length(path) > 0; }

std::string join_path(std::string_view directory, std::string_view name) {
  if (is_absolute(name) || directory.empty()) return std::string(name);
  return std::string(directory).append(directory.ends_with('/') ? "" : "/").append(name);
}

std::string parent_path(std::string_view path) {
  path = without_final_slashes(path);
  const auto slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(without_final_slashes(path.substr(0, slash + 1)));
}

std::string file_name(std::string_view path) {
  path = without_final_slashes(path);
  return std::string(path.substr(path.rfind('/') + 1));
}

std::string normal_path(std::string_view path) {
  const std::string root(path.substr(0, root_length(path)));
  Strings kept;
  for (auto& part : words(path.substr(root.size()), "/")) {
    if (part == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (part != "." && (part != ".." || root.empty())) {
      kept.push_back(std::move(part));
    }
  }
  return root.empty() && kept.empty() ? "." : root + join(kept, "/");
}

bool is_within(std::string_view path, std::string_view directory) {
  directory = without_final_slashes(directory);
  if (directory.empty() || !path.starts_with(directory)) return false;
  return path.size() == directory.size() || directory.ends_with('/') || path[directory.size()] == '/';
}

std::string from_windows_path(std::string_view path) {
  path = trim(path, " \t\r\n\"");
  return replace_all(path.starts_with(R"(\\?\)") ? path.substr(4) : path, "\\", "/");
}

std::string to_windows_path(std::string_view path) {
  return (path.starts_with('/') && !path.starts_with("//") ? "C:" : "") + replace_all(path, "/", "\\");
}

}  // namespace gpuready
