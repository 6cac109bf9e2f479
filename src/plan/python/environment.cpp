#include "plan/python/environment.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "plan/system/bare.hpp"
#include "plan/system/package_manager.hpp"

namespace gpuready {
namespace {

std::string spelled(bool windows, const std::string& path) { return windows ? to_windows_path(path) : path; }

std::string program_in(bool windows, const std::string& prefix, const std::string& name) {
  return windows ? to_windows_path((is_absolute(prefix) ? "" : "./") + prefix + "/Scripts/" + name + ".exe")
                 : prefix + "/bin/" + name;
}

std::string new_directory(const Machine& machine, const std::string& framework) {
  const std::string usual = workplace_of(machine).environment;
  const bool taken = machine.python && file_name(machine.python->prefix) == file_name(usual);
  return taken ? usual + "-" + framework : usual;
}

Steps from_interpreter(const Situation& situation, const Interpreter& base, const std::string& directory,
                       const std::string& summary) {
  const bool windows = situation.machine.python_is_for_windows();
  const std::string uv = workplace_of(situation.machine).uv;
  if (!base.makes_environments && !uv.empty())
    return {automatic(summary, Verb::make_venv_with_uv, {uv, directory, base.path})};
  Steps steps;
  if (!base.makes_environments)
    steps.push_back(PackageManager(situation).install("Install Python's venv module",
                                                      {strf("python{}-venv", base.version.str())}, {"python3"}));
  steps.push_back(automatic(summary, Verb::make_venv, {spelled(windows, base.path), spelled(windows, directory)}));
  return steps;
}

/// The system's own Python, installed if it is not there.
std::pair<Steps, Interpreter> any_python(const Situation& situation) {
  auto all = workplace_of(situation.machine).interpreters;
  // uv needs 3.8, and the RHEL family's release 8 has 3.6.
  if (std::erase_if(all,
                    [](const Interpreter& one) {
                      return one.version < Version{3, 8};
                    }) > 0 &&
      all.empty() && PackageManager(situation).dnf())
    return {{PackageManager(situation).install("Install a newer Python beside the system's", {}, {"python3.12"})},
            {"/usr/bin/python3.12", {3, 12}}};
  if (const auto* able = first_where(all, [](const Interpreter& one) { return one.makes_environments; }))
    return {{}, *able};
  if (!all.empty()) return {{}, all.front()};
  return {{PackageManager(situation).install("Install the system's Python", {"python3", "python3-venv"}, {"python3"})},
          {"python3"}};
}

/// With what the machine has for that: conda, uv, or else uv from pip. Windows has python.org's installer.
Steps from_new_python(const Situation& situation, const Version& version, const std::string& directory,
                      const std::string& summary) {
  const InstallTable& table = situation.knowledge.install;
  const Workplace place = workplace_of(situation.machine);
  const bool windows = situation.machine.python_is_for_windows();
  const std::string home = join_path(place.store, "python-" + version.str());
  const Interpreter obtained{home + (windows ? "/python.exe" : "/bin/python"), version};
  const auto* release = first_where(table.pythons, [&](const Version& one) { return one.first(2) == version; });
  const BareSystem* bare =
      table.system(situation.machine.system.family, situation.machine.system.release.value_or(Version()));
  Steps steps;
  if (!place.conda.empty()) {
    steps = {automatic("Obtain Python " + version.str(), Verb::make_conda_python,
                       {place.conda, spelled(windows, home), version.str()})};
  } else if (windows && release != nullptr) {
    const std::string address = replace_all(table.python_installer, "{}", release->str());
    steps = {automatic(
        strf("Install Python {} from {} into {}, for this user alone", release->str(), address, to_windows_path(home)),
        Verb::install_python, {address, home})};
  }
  if (!steps.empty()) {
    append(steps, from_interpreter(situation, obtained, directory, summary));
    return steps;
  }
  if (place.interpreters.empty() && place.uv.empty() && bare != nullptr && bare->python == version) {
    steps = any_python(situation).first;
    append(steps, from_interpreter(situation, {"python3", version}, directory, summary));
    return steps;
  }
  std::string uv = place.uv;
  if (uv.empty()) {
    const std::string own = join_path(place.store, "uv");
    auto [first, base] = any_python(situation);
    steps = std::move(first);
    append(steps, from_interpreter(situation, base, own, "Make an environment for uv, which can obtain Pythons"));
    steps.push_back(automatic("Install uv there", Verb::pip_install, {program_in(windows, own, "python"), "uv"}));
    uv = program_in(windows, own, "uv");
  }
  steps.push_back(automatic(summary, Verb::make_venv_with_uv, {uv, spelled(windows, directory), version.str()}));
  return steps;
}

PythonChoice present_or_new(const Situation& situation) {
  const auto& python = situation.machine.python;
  // A Python outside any environment is mended in place if it holds a framework, and otherwise left alone.
  if (python && !python->is_the_systems() && (python->kind != "system" || !python->frameworks.empty()))
    return {python->version.value_or(Version())};
  const auto offered = offered_pythons(situation, false, "gpu");
  return *first_where(offered, [](const PythonChoice& one) { return !one.directory.empty(); });
}

}  // namespace

std::vector<PythonChoice> offered_pythons(const Situation& situation, bool present_is_named,
                                          const std::string& framework) {
  const Machine& machine = situation.machine;
  const Workplace place = workplace_of(machine);
  const std::string directory = new_directory(machine, framework);
  std::vector<PythonChoice> offered;
  if (const auto& python = machine.python; python && python->version) {
    const bool is_environment = python->is_virtual() || (python->kind == "conda" &&
                                                         (!machine.workplace || python->prefix == place.conda_prefix));
    const bool writable =
        !python->is_the_systems() && (is_environment || (present_is_named && python->kind != "system"));
    offered.push_back({.version = *python->version, .read_only = !writable});
    const auto* known = first_where(place.interpreters, [&](const Interpreter& one) {
      return one.version == python->version && is_within(one.path, python->prefix);
    });
    if (present_is_named && !writable)
      offered.push_back({*python->version, directory,
                         known != nullptr ? *known : Interpreter{python->interpreter, *python->version}});
    if (present_is_named) return offered;
  }
  const auto& obtainable = situation.knowledge.install.pythons;
  for (const auto& interpreter : place.interpreters) {
    if (!machine.system.windows || is_ascii(interpreter.path))
      offered.push_back({interpreter.version, directory, interpreter});
  }
  const BareSystem* bare =
      situation.knowledge.install.system(machine.system.family, machine.system.release.value_or(Version()));
  if (place.interpreters.empty() && bare != nullptr && bare->python) offered.push_back({*bare->python, directory});
  for (const auto& version : obtainable) offered.push_back({version.first(2), directory});
  return offered;
}

Installer::Installer(const Situation& situation) : Installer(situation, present_or_new(situation)) {}

Installer::Installer(const Situation& situation, const PythonChoice& choice)
    : present_(choice.directory.empty() ? &*situation.machine.python : nullptr),
      windows_(situation.machine.python_is_for_windows()),
      version_(choice.version),
      prefix_(present_ == nullptr ? choice.directory : present_->prefix) {
  if (present_ == nullptr) {
    interpreter_ = program_in(windows_, prefix_, "python");
    const std::string summary =
        strf("Make a virtual environment with Python {} in {}", version_.str(), spelled(windows_, prefix_));
    preparation_ = choice.base ? from_interpreter(situation, *choice.base, prefix_, summary)
                               : from_new_python(situation, version_, prefix_, summary);
    return;
  }
  interpreter_ = spelled(windows_, present_->interpreter.empty() ? prefix_ + "/bin/python" : present_->interpreter);
  if (present_->package("pip") != nullptr) return;
  uv_ = present_->kind == "uv" && (!situation.machine.workplace || !situation.machine.workplace->uv.empty());
  if (!uv_ && present_->is_virtual())
    preparation_ = {automatic("Give the environment pip", Verb::ensure_pip, {interpreter_})};
}

std::string Installer::site_packages() const {
  return prefix_ + (windows_ ? "/Lib/site-packages" : strf("/lib/python{}/site-packages", version_.str()));
}

void Installer::remove(const std::string& summary, Strings names) {
  install(summary, std::move(names), Verb::pip_uninstall);
}

void Installer::install(const std::string& summary, Strings arguments, Verb verb, std::uint64_t size) {
  if (arguments.empty()) return;
  Strings with_uv{"uv", "pip", verb == Verb::pip_uninstall ? "uninstall" : "install", "--python", interpreter_};
  append(with_uv, arguments);
  arguments.insert(arguments.begin(), interpreter_);
  steps_.push_back(sized(automatic(summary, verb, std::move(arguments)), size));
  if (uv_) steps_.back().command = std::move(with_uv);
}

Steps Installer::steps() && {
  Steps all = steps_.empty() ? Steps() : std::move(preparation_);
  append(all, std::move(steps_));
  for (auto& step : all) step.where = windows_ ? Step::Where::windows : step.where;
  return all;
}

Step conda_install(const Situation& situation, const std::string& summary, const std::string& prefix,
                   const Strings& specs) {
  const std::string program = workplace_of(situation.machine).conda;
  Strings arguments{program.empty() ? "conda" : program, spelled(situation.machine.python_is_for_windows(), prefix)};
  append(arguments, specs);
  return automatic(summary, Verb::conda_install, arguments);
}

}  // namespace gpuready
