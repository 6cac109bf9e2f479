#include "apply/perform.hpp"

#include "apply/tools.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/terminal/streams.hpp"

namespace gpuready {
namespace {

void check_arguments(const Job& job) {
  if (const std::string fault = job.change.fault(); !fault.empty()) throw Error(fault);
}

void build_image(const Job& job) {
  const auto exists = [&] { return ask_tool({job[0], "image", "inspect", job[1]}).succeeded(); };
  if (!exists()) job.ledger.lasting(strf("the image {0} stays; {1} rmi {0} removes it", job[1], file_name(job[0])));
  if (job.change.verb == Verb::build_image || !exists()) run_tool(job.change.command());
  if (!exists()) throw Error(strf("the engine still has no image {}", job[1]));
}

bool change_project(const Job& job) {
  switch (job.change.verb) {
    case Verb::write_project_file:
      job.ledger.edit(
          job.path(0), [&](const std::string& present) { return present.empty() ? job[1] : present; }, "whole");
      return true;
    case Verb::pull_image:
    case Verb::build_image:
      build_image(job);
      return true;
    case Verb::make_directory:
      job.ledger.make_directories(job.path(0));
      return true;
    case Verb::unpack_archives:
      unpack(job);
      return true;
    case Verb::link_libraries:
      link_libraries(job);
      return true;
    case Verb::change_variable:
      change_variable(job);
      return true;
    default:
      return false;
  }
}

}  // namespace

std::string Job::path(std::size_t index) const { return normal_path(FileSystem().absolute((*this)[index])); }

void perform(const Job& job) {
  check_arguments(job);
  for (const auto handler :
       {change_project, change_packages, change_environment, change_with_pip, change_windows, change_linux}) {
    if (handler(job)) return;
  }
}

bool fetch(const Job& job) {
  check_arguments(job);
  if (job.change.verb != Verb::conda_install) return fetch_with_pip(job);
  fetch_with_conda(job);
  return true;
}

void commit(const Job& job) {
  check_arguments(job);
  job.change.verb == Verb::conda_install ? install_with_conda(job) : commit_with_pip(job);
}

void make_tree(const Job& job, const std::string& directory, const std::function<void()>& make) {
  const FileSystem files;
  const std::string mark = unfinished_mark(directory);
  if (!files.exists(mark) && !files.list(directory).value_or(Strings()).empty())
    throw Error(strf("{} is there already, and is not what is to be made there: move it away", directory));
  // The user may have gone on by hand with one that was left half made.
  Strings theirs = is_within(mark, directory) && files.is_directory(directory) ? disk::walk(directory) : Strings();
  std::erase_if(theirs, is_part_of_bare_environment);
  job.ledger.make_directories(parent_path(directory));
  const std::size_t index = job.ledger.record({"environment", directory});
  disk::make_directories(parent_path(mark));
  if (!files.exists(mark)) disk::Output(mark, false).close();
  make();
  job.ledger.list_tree(index, directory, theirs);
  disk::remove(mark);
}

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw Error(otherwise);
}

Context live_context() {
  return {std::make_shared<const Knowledge>(), "", LibraryStore::WithoutCache::assume_ldconfig};
}

}  // namespace gpuready
