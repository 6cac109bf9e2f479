// New Python environments.
#include "changes/python/pip.hpp"

namespace gpuready {
namespace {

constexpr const char* venv_python = on_windows ? "/Scripts/python.exe" : "/bin/python";

bool has_pip(const Job& job, const std::string& python) {
  return FileSystem().is_file(python) && job.ask({python, "-m", "pip", "--version"}).succeeded();
}

/// Has `make` fill `directory`, in which it must put `program`. Until it has, a mark says that it is unfinished.
void make_environment(const Job& job, const std::string& directory, const char* program,
                      const std::function<void()>& make) {
  const FileSystem files;
  const std::string mark = unfinished_mark(job.environment, directory);
  if (files.is_file(directory + program) && !files.exists(mark)) return;
  require(files.exists(mark) || files.list(directory).value_or(Strings()).empty(),
          msg::directory_in_the_way(directory));
  // The user may have gone on by hand with one that was left half made.
  Strings theirs = is_within(mark, directory) && files.is_directory(directory) ? disk::walk(directory) : Strings();
  std::erase_if(theirs, is_part_of_bare_environment);
  job.ledger.make_directories(parent_path(directory));
  const std::size_t index = job.ledger.record(change::TreeRecord{.is_environment = true, .directory = directory});
  disk::make_directories(parent_path(mark));
  if (!files.exists(mark)) disk::Output(mark).close();
  make();
  require(has_pip(job, directory + program), msg::python_not_made(directory + program));
  job.ledger.list_tree(index, directory, theirs);
  disk::remove(mark);
}

}  // namespace

void change::MakeVenv::make(const Job& job) const {
  const std::string made = job.path(directory) + venv_python;
  make_environment(job, job.path(directory), venv_python, [&] {
    // The scripts come last. The user may have finished it by hand, with another Python.
    if (FileSystem().exists(parent_path(made) + "/activate") && has_pip(job, made)) return;
    // Without -I, a venv.py in the current directory would be run instead.
    Strings command = job.command;
    command.insert(command.begin() + 1, "-I");
    job.run(command);
  });
}

void change::MakeVenvWithUv::make(const Job& job) const {
  make_environment(job, job.path(directory), venv_python,
                   [&] { job.with(mirror_for_uv(job.environment)).run(concat(job.command, {"--allow-existing"})); });
}

void change::MakeCondaPython::make(const Job& job) const {
  make_environment(job, job.path(directory), on_windows ? "/python.exe" : "/bin/python", [&] {
    disk::remove_tree(job.path(directory));
    job.run(concat(job.command, {"--yes"}));
  });
}

Strings mirror_for_uv(const Environment& environment) {
  const std::string home = home_directory(environment);
  auto index = environment.filled("PIP_INDEX_URL");
  // In pip's order, strongest first.
  const std::string settings = environment.filled("XDG_CONFIG_HOME").value_or(home + "/.config");
  Strings paths{environment.filled("PIP_CONFIG_FILE").value_or("")};
  append(paths, on_windows ? Strings{environment.filled("APPDATA").value_or("") + "/pip/pip.ini", home + "/pip/pip.ini",
                                     "C:/ProgramData/pip/pip.ini"}
                           : Strings{settings + "/pip/pip.conf", home + "/.pip/pip.conf", "/etc/pip.conf",
                                     "/etc/xdg/pip/pip.conf"});
  for (const auto& path : paths) {
    if (!index)
      index = field(FileSystem(environment).read_text(native::portable_path(path)).value_or(""), "index-url", '=');
  }
  const bool has_its_own = environment.filled("UV_DEFAULT_INDEX") || environment.filled("UV_INDEX_URL");
  return index && !has_its_own ? Strings{"UV_DEFAULT_INDEX=" + *index} : Strings();
}

}  // namespace gpuready
