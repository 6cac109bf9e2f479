#include "host/environment.hpp"

#include "base/path.hpp"
#include "host/files/native_files.hpp"
#include "host/system.hpp"

namespace gpuready {

Environment Environment::current() {
  Variables variables;
  for (const auto& entry : environment_entries()) {
    const auto name = before(entry, "=");
    variables.emplace(on_windows ? lower(name) : std::string(name), after(entry, "="));
  }
  return Environment(std::move(variables));
}

std::optional<std::string> Environment::get(const std::string& name) const {
  if (!variables_) return std::nullopt;
  auto found = variables_->find(name);
  if (on_windows && found == variables_->end()) found = variables_->find(lower(name));
  if (found == variables_->end()) return std::nullopt;
  return found->second;
}

std::optional<std::string> Environment::filled(const std::string& name) const {
  auto value = get(name);
  return value && !value->empty() ? value : std::nullopt;
}

Strings Environment::program_directories() const {
  if (!known()) return {"/usr/local/bin", "/usr/bin", "/bin"};
  Strings directories;
  for (const auto& entry : words(get("PATH").value_or(""), on_windows ? ";" : ":")) {
    const std::string directory = on_windows ? from_windows_path(entry) : entry;
    directories.push_back(join_path(is_absolute(directory) ? "" : native::current_directory(), directory));
  }
  return directories;
}

}  // namespace gpuready
