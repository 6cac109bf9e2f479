#include "probe/windows/dll_process.hpp"

#include "msg/probe.hpp"

namespace gpuready {

DllProcess::DllProcess(const Context& context, std::string program_directory)
    : context_(&context), program_directory_(std::move(program_directory)) {
  const std::string windows = context.windows_directory("SystemRoot");
  if (context.files.is_directory(windows + "/System32")) system_directories_ = {windows + "/System32", windows};
}

std::optional<std::string> DllProcess::in_directory(const std::string& directory, const std::string& name) const {
  const FileSystem& files = context_->files;
  if (directory.empty()) return std::nullopt;
  if (files.is_file(join_path(directory, name))) return normal_path(join_path(directory, name));
  for (const auto& entry : files.is_windows() ? Strings() : files.list(directory).value_or(Strings())) {
    if (lower(entry) == lower(name)) return join_path(directory, entry);
  }
  return std::nullopt;
}

LoadedLibrary DllProcess::locate(const std::string& name, Search search, const std::string& top_directory) const {
  const WindowsTable& table = context_->knowledge().windows;
  if (is_absolute(name)) return {file_name(name), name, FoundBy::path};
  // The interpreter has loaded its own DLL before any extension.
  if (matches_any({"python2*.dll", "python3*.dll"}, lower(name)))
    return {.name = name, .found_by = FoundBy::interpreter};
  LoadedLibrary library{.name = name};
  const auto offer = [&](const std::optional<std::string>& path, FoundBy rule) {
    if (path && library.path && lower(*path) != lower(*library.path)) add_once(library.shadows, *path);
    if (!path || library.path) return;
    library.path = path;
    library.found_by = rule;
  };
  const auto offer_in = [&](const Strings& directories, FoundBy rule) {
    for (const auto& directory : directories) offer(in_directory(directory, name), rule);
  };
  if (table.is_system_library(name)) {
    library.found_by = FoundBy::windows;
    offer_in(system_directories_, FoundBy::system_directory);
    return library;
  }
  if (search != Search::standard) offer_in({top_directory}, FoundBy::program_directory);
  if (search != Search::altered) offer_in({program_directory_}, FoundBy::program_directory);
  if (package.contains(lower(name))) offer(package.at(lower(name)), FoundBy::same_package);
  if (search == Search::restricted) offer_in(added_directories, FoundBy::added_directory);
  if (sees_windows())
    offer_in(search == Search::restricted ? Strings{system_directories_[0]} : system_directories_,
             FoundBy::system_directory);
  if (search != Search::restricted && context_->files.is_windows() && context_->environment.known())
    offer_in(context_->environment.program_directories(), FoundBy::search_path);
  if (!library.path && !sees_windows() && table.is_runtime_library(name)) library.found_by = FoundBy::redistributable;
  return library;
}

std::size_t DllProcess::request(const std::string& name, Search search, const std::string& top_directory,
                                const std::string& caller) {
  constexpr std::size_t most_dlls = 4096;
  const std::string key = lower(file_name(name));
  const auto known = by_name_.find(key);
  // A file given by its path is loaded even beside another of its name, or after a search for that has failed.
  if (known != by_name_.end() && (!is_absolute(name) || dlls_[known->second].library.path == name))
    return known->second;
  if (dlls_.size() == most_dlls) throw Error(msg::too_many_dlls());
  Dll dll{.library = locate(name, search, top_directory), .search = search};
  LoadedLibrary& library = dll.library;
  library.needed_by = caller;
  try {
    if (library.path && !context_->knowledge().windows.is_system_library(name))
      dll.file = read_pe(*context_->files.open(*library.path));
  } catch (const Error& error) {
    library.damage = error.message();
  }
  if (known == by_name_.end() || dlls_[known->second].library.absent()) by_name_[key] = dlls_.size();
  dlls_.push_back(std::move(dll));
  return dlls_.size() - 1;
}

const DllProcess::Dll& DllProcess::load(const std::string& name, Search search, const std::string& caller) {
  const std::size_t first_new = dlls_.size();
  const std::size_t top = request(name, search, "", caller);
  const std::string top_directory = parent_path(dlls_[top].library.path.value_or(""));
  for (std::size_t at = first_new; at < dlls_.size(); ++at) {
    const Dll& dll = dlls_[at];
    if (!dll.file || dll.library.found_by == FoundBy::system_directory) continue;
    Strings imports = dll.file->imports;
    if (with_delayed) append(imports, dll.file->delayed_imports);
    for (const auto& import : imports) {
      Dll& needed = dlls_[request(file_name(import), search, top_directory, dll.library.path.value_or(""))];
      needed.needed_by_linker = std::max<std::optional<Version>>(needed.needed_by_linker, dll.file->linker);
      if (needed.file && dll.file->wide && !needed.file->wide) needed.library.damage = msg::dll_32_bit();
    }
  }
  return dlls_[top];
}

const DllProcess::Dll* DllProcess::find(const std::string& name) const {
  const auto known = by_name_.find(lower(name));
  return known == by_name_.end() ? nullptr : &dlls_[known->second];
}

}  // namespace gpuready
