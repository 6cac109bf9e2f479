// Python packages that are incompatible with each other, or with the interpreter.
#include "diagnose/rule.hpp"

namespace gpuready {
namespace {

/// A framework with the packages that go with it.
struct Family {
  const Python& python;
  const FrameworkInfo& info;
  const Framework& framework;
  std::vector<const Package*> members;

  [[nodiscard]] Finding mismatch(Message summary, Message evidence) const {
    return make_finding("framework.packages-mismatch", std::move(summary), std::move(evidence),
                        InstallFramework{framework.id});
  }
};

std::string title_of(const Package& package) { return package.name + " " + package.version; }

Verdict wrong_python(const Situation& /*situation*/, const Family& family) {
  const auto& version = family.python.version;
  if (!version) return std::nullopt;
  for (const Package* package : family.members) {
    const auto unsupported = [&](Message evidence) {
      return make_finding("framework.python-unsupported",
                          msg::package_lacks_python({.package = title_of(*package), .version = *version}),
                          std::move(evidence), InstallFramework{family.framework.id});
    };
    if (package->built_for_python && package->built_for_python != version)
      return unsupported(msg::compiled_for_python(*package->built_for_python));
    // Only the minor version is known here, so its first and a late patch release are both tried.
    const Version late{version->major_part(), version->minor_part(), 99};
    if (!satisfies(*version, package->requires_python) && !satisfies(late, package->requires_python))
      return unsupported(msg::requires_python(package->requires_python));
    if (!satisfies(*version, family.info.python)) return unsupported(msg::works_only_on_python(family.info.python));
  }
  return std::nullopt;
}

Verdict conflicting_builds(const Situation& /*situation*/, const Family& family) {
  Strings builds;
  for (const auto& package : family.python.packages) {
    if (package.directory == family.framework.package.directory && family.info.provided_by(package.name))
      builds.push_back(title_of(package));
  }
  // On some platforms `tensorflow` is an empty package that asks for the real one.
  const auto asks_for_build = [&](const Requirement& requirement) {
    return family.info.provided_by(requirement.name) && family.python.package(requirement.name) != nullptr;
  };
  if (builds.size() < 2 || any_of(family.framework.package.requirements, asks_for_build)) return std::nullopt;
  Finding finding = family.mismatch(msg::builds_overlap({.name = family.info.name, .number = builds.size()}),
                                    msg::write_same_directory(list_and(verbatim(builds))));
  // Unless the builds differ in the libraries that they need, it is enough that a GPU build came last.
  if (family.info.builds_conflict || family.framework.build != Framework::Build::cuda) return finding;
  return extend(finding, msg::gpu_build_came_last(), Severity::warning);
}

Verdict unmet_requirement(const Situation& /*situation*/, const Family& family) {
  for (const Package* package : family.members) {
    for (const auto& requirement : package->requirements) {
      if (!requirement.marker.empty() ||
          (!family.info.provided_by(requirement.name) && !family.info.accompanied_by(requirement.name)))
        continue;
      const Package* other = family.python.package(requirement.name);
      const Message asked = msg::package_requires(
          {.package = title_of(*package), .requirement = requirement.name + requirement.specifiers});
      if (other == nullptr && family.python.fully_read && !family.info.provided_by(requirement.name) &&
          !package->from_conda)
        return family.mismatch(msg::installed_without({.other = requirement.name, .package = package->name}), asked);
      if (other == nullptr || other->version.empty() || satisfies(other->release(), requirement.specifiers)) continue;
      Finding finding =
          family.mismatch(msg::not_built_for({.other = title_of(*other), .package = title_of(*package)}), asked);
      // Extensions tie themselves to one exact release, and often load under its later patches.
      const auto lowest = requirement.lowest();
      const bool may_load = family.info.has_extensions && lowest && lowest->first(2) == other->release().first(2);
      return extend(finding, error_if(!may_load));
    }
  }
  return std::nullopt;
}

Verdict plugin_mismatch(const Situation& /*situation*/, const Family& family) {
  const FrameworkInfo& info = family.info;
  const Package* core = info.plugin_prefix.empty() ? nullptr : family.python.package(info.plugin_matches);
  if (core == nullptr || !family.framework.cuda) return std::nullopt;
  const std::string prefix = strf("{}{}-", info.plugin_prefix, family.framework.cuda->major_part());
  for (const Package* package : family.members) {
    if (package->name.starts_with(prefix) && package->release() != core->release())
      return family.mismatch(msg::plugin_refused(info.name),
                             msg::plugin_must_match({.core = title_of(*core), .plugin = title_of(*package)}));
  }
  return std::nullopt;
}

Verdict other_cuda(const Situation& situation, const Family& family) {
  const auto& cuda = family.framework.cuda;
  if (!cuda || !family.info.has_extensions) return std::nullopt;
  for (const Package* package : family.members) {
    if (package == &family.framework.package || !package->cuda) continue;
    const std::size_t parts = family.info.needs_exact_cuda(package->name, package->release()) ? 2 : 1;
    if (package->cuda->first(parts) == cuda->first(parts)) continue;
    return family.mismatch(msg::packages_cuda_differs({.name = family.info.name, .package = package->name}),
                           msg::packages_cudas({.cuda = *cuda,
                                                .name = title_of(situation, family.framework),
                                                .own = *package->cuda,
                                                .package = title_of(*package)}));
  }
  const auto* const* cpu = first_where(family.members, [](const Package* package) { return package->cpu_only; });
  if (cpu == nullptr) return std::nullopt;
  return with_severity(Severity::warning, family.mismatch(msg::companion_is_cpu((*cpu)->name), msg::operators_fail()));
}

Verdict known_clash(const Situation& situation, const Family& family) {
  for (const auto& clash : family.info.clashes) {
    if (!satisfies(family.framework.release(), clash.versions)) continue;
    const Framework* framework = family.python.framework(clash.with);
    const Package* other = framework != nullptr ? &framework->package : family.python.package(clash.with);
    if (other == nullptr || other->version.empty() || satisfies(other->release(), clash.allowed)) continue;
    return make_finding("framework.packages-mismatch",
                        msg::packages_clash({.name = title_of(situation, family.framework), .other = title_of(*other)}),
                        msg::clash_effect({.effect = clash.effect, .requirement = clash.with + clash.allowed}),
                        InstallWheels{{other->name + clash.allowed}}, error_if(clash.fatal));
  }
  return std::nullopt;
}

}  // namespace

Findings package_findings(const Situation& situation, const Framework& framework) {
  if (!situation.machine.python) return {};
  const Python& python = *situation.machine.python;
  Family family{python, situation.info(framework), framework, {&framework.package}};
  for (const auto& package : python.packages) {
    if (family.info.accompanied_by(package.name) && python.package(package.name) == &package)
      family.members.push_back(&package);
  }
  Findings findings;
  for (const auto rule :
       {wrong_python, conflicting_builds, unmet_requirement, plugin_mismatch, other_cuda, known_clash}) {
    if (!any_of(findings, is_error)) add(findings, rule(situation, family));
  }
  return findings;
}

}  // namespace gpuready
