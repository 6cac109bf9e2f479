// New Python environments.

#include "apply/perform.hpp"
#include "apply/tools.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/environment.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"

namespace gpuready {
namespace {

std::string python_in(const std::string& prefix, bool virtual_environment) {
  return prefix + (!on_windows ? "/bin/python" : virtual_environment ? "/Scripts/python.exe" : "/python.exe");
}

void make_environment(const Job& job) {
  const FileSystem files;
  const Verb verb = job.change.verb;
  const std::string directory = job.path(1);
  const std::string python = python_in(directory, verb != Verb::make_conda_python);
  if (files.is_file(python) && !files.exists(unfinished_mark(directory))) return;
  make_tree(job, directory, [&] {
    const auto works = [&] {
      return files.is_file(python) && ask_tool({python, "-m", "pip", "--version"}).succeeded();
    };
    // The scripts come last. The user may have finished it by hand, with another Python.
    if (verb == Verb::make_venv && files.exists(parent_path(python) + "/activate") && works()) return;
    Strings command = job.change.command();
    // Without -I, a venv.py in the current directory would be run instead.
    if (verb == Verb::make_venv) command.insert(command.begin() + 1, "-I");
    if (verb == Verb::make_venv_with_uv) command.emplace_back("--allow-existing");
    if (verb == Verb::make_conda_python) command.emplace_back("--yes");
    if (verb == Verb::make_conda_python) disk::remove_tree(directory);
    run_tool(command, {verb == Verb::make_venv_with_uv ? mirror_for_uv() : Strings()});
    if (!works()) throw Error(strf("{} was not made, or has no pip", python));
  });
}

}  // namespace

Strings mirror_for_uv() {
  const Environment environment = Environment::current();
  auto index = environment.filled("PIP_INDEX_URL");
  // In pip's order, strongest first.
  const std::string settings = environment.filled("XDG_CONFIG_HOME").value_or(home_directory() + "/.config");
  Strings paths{environment.filled("PIP_CONFIG_FILE").value_or("")};
  append(paths, on_windows ? Strings{environment.filled("APPDATA").value_or("") + "/pip/pip.ini",
                                     home_directory() + "/pip/pip.ini", "C:/ProgramData/pip/pip.ini"}
                           : Strings{settings + "/pip/pip.conf", home_directory() + "/.pip/pip.conf", "/etc/pip.conf",
                                     "/etc/xdg/pip/pip.conf"});
  for (const auto& path : paths) {
    if (!index) index = field(FileSystem().read_text(native::portable_path(path)).value_or(""), "index-url", '=');
  }
  const bool has_its_own = environment.filled("UV_DEFAULT_INDEX") || environment.filled("UV_INDEX_URL");
  return index && !has_its_own ? Strings{"UV_DEFAULT_INDEX=" + *index} : Strings();
}

bool change_environment(const Job& job) {
  switch (job.change.verb) {
    case Verb::make_venv:
    case Verb::make_venv_with_uv:
    case Verb::make_conda_python:
      make_environment(job);
      break;
    case Verb::conda_install:
      install_with_conda(job);
      break;
    default:
      return false;
  }
  return true;
}

}  // namespace gpuready
