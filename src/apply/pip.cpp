// Packages in a Python environment, with pip or uv.
#include "apply/pip.hpp"

#include <utility>

#include "apply/perform.hpp"
#include "apply/stage.hpp"
#include "apply/tools.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/requirement.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/files/scratch_directory.hpp"

namespace gpuready {
namespace {

std::string prefix_of(const std::string& interpreter) {
  const std::string directory = parent_path(interpreter);
  return has(Strings{"bin", "scripts"}, lower(file_name(directory))) ? parent_path(directory) : directory;
}

/// Holds every part of the GPU builds to its version, and forbids the builds that would overwrite them.
std::string constraints(const Knowledge& knowledge, const PackageVersions& packages, const Strings& named) {
  std::string text;
  for (const auto& [name, version] : packages) {
    const bool is_named = any_of(named, [&, &name = name](const std::string& argument) {
      return argument.starts_with(name + "==") && name.starts_with("torch");
    });
    if (knowledge.frameworks.is_part_of_build(name) && !is_named) text += strf("{}=={}\n", name, version);
    const auto* info = first_where(knowledge.frameworks.all(),
                                   [&name = name](const FrameworkInfo& one) { return one.provided_by(name); });
    if (info == nullptr) continue;
    for (const auto& rival : info->packages)
      text += contains(rival, "*") || packages.contains(rival) ? "" : rival + "<0\n";
    for (const auto& clash : knowledge.frameworks.clashes()) {
      if (clash.package == info->id && clash.with != "cupy" &&
          satisfies(Version::parse_prefix(version).value_or(Version()), clash.versions))
        text += clash.with + clash.allowed + "\n";
    }
  }
  return text;
}

void check_packages(const Job& job, const PackageVersions& packages) {
  const Strings arguments = job.from(1);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool is_value = i > 0 && (arguments[i - 1] == "--index-url" || arguments[i - 1] == "--requirement");
    const auto requirement =
        is_value || arguments[i].starts_with('-') ? std::nullopt : Requirement::parse(arguments[i]);
    if (!requirement || !requirement->marker.empty() || arguments[i].find_first_of("/\\") != std::string::npos ||
        arguments[i].ends_with(".whl") || arguments[i].starts_with('.'))
      continue;
    const auto found = packages.find(requirement->name);
    if (job.change.verb == Verb::pip_uninstall) {
      if (found != packages.end()) throw Error(strf("pip ended well, and {} is still installed", requirement->name));
    } else if (found == packages.end() ||
               !satisfies(Version::parse_prefix(found->second).value_or(Version()), requirement->specifiers)) {
      throw Error(strf("pip ended well, and {} is not installed", arguments[i]));
    }
  }
}

ProcessResult run_pip(const Job& job, const Pip& pip) {
  Strings arguments = job.from(1);
  const ScratchDirectory directory;
  if (job.change.verb == Verb::pip_add)
    append(arguments, {"--constraint",
                       directory.write("kept.txt", constraints(job.knowledge, parse_versions(pip.list()), arguments))});
  return pip.run(job.change.verb == Verb::pip_uninstall ? "uninstall" : "install", arguments);
}

void check_result(const Job& job, const Pip& pip, const ProcessResult& result) {
  if (!result.succeeded())
    throw Error(strf("pip ended with status {}; its own words are above{}", result.status,
                     job.change.verb == Verb::pip_add ? ". A constraint that it names protects the GPU build" : ""));
  check_packages(job, parse_versions(pip.list()));
}

}  // namespace

PackageVersions parse_versions(std::string_view text) {
  PackageVersions packages;
  for (const auto& line : lines(text)) {
    if (contains(line, "==")) packages[normal_package_name(before(line, "=="))] = trim(after(line, "=="));
  }
  return packages;
}

Pip::Pip(std::string interpreter, Strings variables)
    : interpreter_(std::move(interpreter)), prefix_(prefix_of(interpreter_)), variables_(std::move(variables)) {
  if (prefix_ == "/usr") throw Error("gpuready installs nothing into the system's Python");
  uv_ = find_tool("uv") && !ask_tool({interpreter_, "-m", "pip", "--version"}, variables_).succeeded();
}

Strings Pip::command(const std::string& verb, const Strings& arguments) const {
  Strings words = uv_ ? Strings{"uv", "pip", verb, "--python", interpreter_} : Strings{interpreter_, "-m", "pip", verb};
  if (verb == "uninstall" && !uv_) words.emplace_back("--yes");
  append(words, arguments);
  return words;
}

std::string Pip::list() const { return tool_output(command("list", {"--format=freeze"}), variables_); }

ProcessResult Pip::run(const std::string& verb, const Strings& arguments) const {
  Strings variables = uv_ ? mirror_for_uv() : Strings{"PIP_DISABLE_PIP_VERSION_CHECK=1"};
  append(variables, variables_);
  return try_tool(command(verb, arguments), {variables});
}

Strings Pip::with_requirements(Strings names) const {
  for (Strings next = names; !next.empty();) {
    for (const auto& line : lines(ask_tool(command("show", std::exchange(next, {})), variables_).output)) {
      for (const auto& name : line.starts_with("Requires:") ? words(after(line, ":"), ", ") : Strings()) {
        if (has(names, normal_package_name(name))) continue;
        names.push_back(normal_package_name(name));
        next.push_back(name);
      }
    }
  }
  return names;
}

bool change_with_pip(const Job& job) {
  if (job.change.verb == Verb::ensure_pip) {
    run_tool(job.change.command());
    return true;
  }
  if (!has(std::vector{Verb::pip_install, Verb::pip_add, Verb::pip_uninstall}, job.change.verb)) return false;
  const ProcessResult result =
      run_pip_in_place(job.path(0), job.from(1), job.ledger, [&](const Pip& pip) { return run_pip(job, pip); });
  check_result(job, Pip(job.path(0)), result);
  return true;
}

bool fetch_with_pip(const Job& job) {
  const FileSystem files;
  const std::string interpreter = job.path(0);
  const std::string prefix = prefix_of(interpreter);
  const bool is_half_made =
      files.exists(unfinished_mark(prefix)) && all_of(disk::walk(prefix), is_part_of_bare_environment);
  if (is_half_made || !files.is_file(interpreter)) return false;
  drop_half_installed(Pip(interpreter));
  const Stage stage(interpreter);
  stage.open(job.ledger);
  if (job.change.verb == Verb::ensure_pip) {
    run_tool(Change{Verb::ensure_pip, {stage.interpreter()}}.command(), {stage.variables()});
    return true;
  }
  // pip would warn that the clone's scripts are not on PATH.
  Strings variables = stage.variables();
  variables.emplace_back("PIP_NO_WARN_SCRIPT_LOCATION=0");
  const Pip pip(stage.interpreter(), variables);
  check_result(job, pip, run_pip(job, pip));
  return true;
}

void commit_with_pip(const Job& job) {
  const bool was_killed = adopt_killed_run(job.path(0), job.ledger);
  Stage(job.path(0)).commit(job.ledger, was_killed ? Stage::Strays::delete_them : Stage::Strays::keep);
}

}  // namespace gpuready
