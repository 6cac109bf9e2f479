#include "host/environment.hpp"

#include "base/list.hpp"
#include "base/path.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"

namespace gpuready {
namespace {

/// Returns `name` as `variables` spells it. Windows ignores its case.
std::string spelled_as_in(const Environment::Variables& variables, const std::string& name) {
  if (!on_windows || variables.contains(name)) return name;
  const std::string plain = lower(name);
  const auto* found = first_where(variables, [&](const auto& variable) { return lower(variable.first) == plain; });
  return found == nullptr ? name : found->first;
}

}  // namespace

Environment::Environment(Variables variables, std::string directory)
    : variables_(std::move(variables)), directory_(std::move(directory)) {}

std::optional<std::string> Environment::get(const std::string& name) const {
  if (!variables_) return std::nullopt;
  const auto found = variables_->find(spelled_as_in(*variables_, name));
  return found == variables_->end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string> Environment::filled(const std::string& name) const {
  auto value = get(name);
  return value && !value->empty() ? value : std::nullopt;
}

Strings Environment::entries() const {
  Strings result;
  for (const auto& [name, value] : variables_.value_or(Variables())) result.push_back(name + "=" + value);
  return result;
}

Strings Environment::program_directories() const {
  if (!known()) return {"/usr/local/bin", "/usr/bin", "/bin"};
  Strings directories;
  for (const auto& entry : words(get("PATH").value_or(""), on_windows ? ";" : ":"))
    directories.push_back(absolute(on_windows ? from_windows_path(entry) : entry));
  return directories;
}

void Environment::set(const std::string& name, const std::string& value) {
  if (!variables_) variables_.emplace();
  (*variables_)[spelled_as_in(*variables_, name)] = value;
}

void Environment::unset(const std::string& name) {
  if (variables_) variables_->erase(spelled_as_in(*variables_, name));
}

Environment Environment::with(const Strings& assignments) const {
  Environment changed = *this;
  for (const auto& entry : assignments) {
    // Windows keeps each drive's directory in a variable such as "=C:".
    const auto sign = entry.find('=', 1);
    if (sign != std::string::npos) changed.set(entry.substr(0, sign), entry.substr(sign + 1));
  }
  return changed;
}

Environment Environment::in_directory(const std::string& path) const {
  Environment moved = *this;
  moved.directory_ = FileSystem().real_path(absolute(path)).value_or(absolute(path));
  return moved;
}

std::string Environment::absolute(std::string_view typed) const {
  std::string path = native::portable_path(typed);
  if (directory_.empty() || native::is_absolute_here(path)) return path;
  return directory_ + (directory_.ends_with('/') ? "" : "/") + path;
}

}  // namespace gpuready
