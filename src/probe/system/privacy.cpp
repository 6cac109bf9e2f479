#include "probe/system/privacy.hpp"

#include "base/path.hpp"
#include "host/files/file_system.hpp"

namespace gpuready {
namespace {

void add_name(Strings& names, std::string_view name) {
  if (!trim(name).empty()) add_once(names, trim(name));
}

void read_names(const FileSystem& files, PrivateNames& names) {
  constexpr int first_person = 1000;
  constexpr int nobody = 65534;
  for (const auto& line : lines(files.read_text("/etc/passwd").value_or(""))) {
    const Strings columns = split(line, ":");
    const int id = columns.size() > 2 ? leading_number(columns[2]).value_or(0) : 0;
    if (id >= first_person && id != nobody) add_name(names.users, columns[0]);
  }
  for (const char* path : {"/etc/hostname", "/proc/sys/kernel/hostname"}) {
    for (const auto& line : lines(files.read_text(path).value_or(""))) add_name(names.hosts, before(line, "#"));
  }
}

}  // namespace

PrivateNames private_names(const Environment& environment, const Knowledge& knowledge, const std::string& root) {
  PrivateNames names;
  if (!root.empty()) read_names(FileSystem(environment, root), names);
  for (const char* name : {"USER", "LOGNAME", "SUDO_USER", "USERNAME"})
    add_name(names.users, environment.get(name).value_or(""));
  for (const char* name : {"HOME", "USERPROFILE"})
    add_name(names.users, file_name(replace_all(environment.get(name).value_or(""), "\\", "/")));
  for (const char* name : {"HOSTNAME", "COMPUTERNAME", "USERDNSDOMAIN"})
    add_name(names.hosts, environment.get(name).value_or(""));
  read_names(FileSystem(), names);
  TableTexts published = embedded_tables();
  // No snapshot names a model's architecture, and people call their machines falcon or granite too.
  published.erase("models.toml");
  names.public_words = toml_strings(published.at("public-words.toml"), {"names"}).value_or(Strings());
  names.everyday_words = toml_strings(published.at("public-words.toml"), {"everyday"}).value_or(Strings());
  for (const auto& table : published) names.public_text += without_compiled_part(table.second);
  for (const auto& info : knowledge.frameworks.all()) {
    if (!published.contains("frameworks/" + info.id + ".toml")) continue;  // one that a user has added may be private
    names.public_text += " " + info.id;
    append(names.public_modules, info.modules);
    for (const Strings& list : {info.packages, info.companions, words(info.conda_name)})
      append(names.public_packages, list);
  }
  for (const auto& info : knowledge.frameworks.known_extensions()) {
    if (published.contains("extensions/" + info.id + ".toml")) append(names.public_packages, info.packages);
  }
  return names;
}

void drop_unrelated(const Knowledge& knowledge, Machine& machine) {
  if (!machine.python) return;
  const auto unrelated = [&](const auto& entry) { return !knowledge.frameworks.concerns(entry.name); };
  std::erase_if(machine.python->packages, unrelated);
  for (auto& package : machine.python->packages) std::erase_if(package.requirements, unrelated);
  for (auto& framework : machine.python->frameworks) std::erase_if(framework.package.requirements, unrelated);
}

}  // namespace gpuready
