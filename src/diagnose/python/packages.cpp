// Python packages that disagree with each other, or with the interpreter.
#include "base/format.hpp"
#include "base/list.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

using namespace remedy;

/// A framework with the packages that go with it.
struct Family {
  const Python& python;
  const FrameworkInfo& info;
  const Framework& framework;
  std::vector<const Package*> members;

  [[nodiscard]] Finding mismatch(std::string summary, Strings evidence) const {
    return {"framework.packages-mismatch", std::move(summary), std::move(evidence), {InstallFramework{framework.id}}};
  }
};

std::string title_of(const Package& package) { return package.name + " " + package.version; }

Verdict wrong_python(const Situation& /*situation*/, const Family& family) {
  const auto& version = family.python.version;
  if (!version) return std::nullopt;
  for (const Package* package : family.members) {
    const auto unsupported = [&](std::string evidence) {
      return Finding{"framework.python-unsupported",
                     strf("{} does not run on Python {}", title_of(*package), version->str()),
                     {std::move(evidence)},
                     {InstallFramework{family.framework.id}}};
    };
    if (package->built_for_python && package->built_for_python != version) {
      return unsupported(strf("it was compiled for Python {}", package->built_for_python->str()));
    }
    // Only the minor version is known here, so its first and a late patch release are both tried.
    const Version late{version->major_part(), version->minor_part(), 99};
    if (!satisfies(*version, package->requires_python) && !satisfies(late, package->requires_python))
      return unsupported("it requires Python " + package->requires_python);
    if (!satisfies(*version, family.info.python)) return unsupported("it works only on Python " + family.info.python);
  }
  return std::nullopt;
}

Verdict rival_builds(const Situation& /*situation*/, const Family& family) {
  Strings rivals;
  for (const auto& package : family.python.packages) {
    if (package.directory == family.framework.package.directory && family.info.provided_by(package.name))
      rivals.push_back(title_of(package));
  }
  // On some platforms `tensorflow` is an empty package that asks for the real one.
  const auto asks_for_rival = [&](const Requirement& requirement) {
    return family.info.provided_by(requirement.name) && family.python.package(requirement.name) != nullptr;
  };
  if (rivals.size() < 2 || any_of(family.framework.package.requirements, asks_for_rival)) return std::nullopt;
  Finding finding =
      family.mismatch(strf("{} builds of {} are installed over each other", rivals.size(), family.info.name),
                      {strf("{} write the same folder", join_and(rivals))});
  // CuPy's builds differ in the libraries that they need. For the others it is enough that a GPU build came last.
  if (family.framework.id != "cupy" && family.framework.build == Framework::Build::cuda) {
    finding.evidence.emplace_back(
        "the GPU build's files are in place, until either package is next upgraded or removed");
    finding.severity = Severity::warning;
  }
  return finding;
}

Verdict unmet_requirement(const Situation& /*situation*/, const Family& family) {
  for (const Package* package : family.members) {
    for (const auto& requirement : package->requirements) {
      if (!requirement.marker.empty() ||
          (!family.info.provided_by(requirement.name) && !family.info.accompanied_by(requirement.name)))
        continue;
      const Package* other = family.python.package(requirement.name);
      const std::string asked = strf("{} requires {}{}", title_of(*package), requirement.name, requirement.specifiers);
      if (other == nullptr && family.python.fully_read && !family.info.provided_by(requirement.name) &&
          !package->from_conda) {
        return family.mismatch(strf("{} is installed without {}", package->name, requirement.name), {asked});
      }
      if (other == nullptr || other->version.empty() || satisfies(other->release(), requirement.specifiers)) continue;
      Finding finding = family.mismatch(strf("{} was not built for {}", title_of(*package), title_of(*other)), {asked});
      // Extensions tie themselves to one exact release, and often load under its later patches.
      const auto lowest = requirement.lowest();
      if (family.framework.id == "torch" && lowest && lowest->first(2) == other->release().first(2))
        finding.severity = Severity::warning;
      return finding;
    }
  }
  return std::nullopt;
}

Verdict jax_plugin(const Situation& /*situation*/, const Family& family) {
  const Package* jaxlib = family.python.package("jaxlib");
  if (family.framework.id != "jax" || jaxlib == nullptr || !family.framework.cuda) return std::nullopt;
  for (const Package* package : family.members) {
    if (!package->name.starts_with(strf("jax-cuda{}-", family.framework.cuda->major_part())) ||
        package->release() == jaxlib->release())
      continue;
    return family.mismatch("JAX refuses its CUDA plugin",
                           {strf("{} must be the same version as {}", title_of(*package), title_of(*jaxlib))});
  }
  return std::nullopt;
}

Verdict other_cuda(const Situation& situation, const Family& family) {
  const auto& cuda = family.framework.cuda;
  if (!cuda || family.framework.id != "torch") return std::nullopt;
  for (const Package* package : family.members) {
    if (package == &family.framework.package || !package->cuda) continue;
    const std::size_t parts =
        situation.knowledge.frameworks.needs_exact_cuda(package->name, package->release()) ? 2 : 1;
    if (package->cuda->first(parts) == cuda->first(parts)) continue;
    return family.mismatch(strf("{} and PyTorch were built for different CUDA versions", package->name),
                           {strf("{} is for CUDA {}, and {} is for CUDA {}", title_of(*package), package->cuda->str(),
                                 title_of(situation, family.framework), cuda->str())});
  }
  const auto* const* cpu = first_where(family.members, [](const Package* package) { return package->cpu_only; });
  if (cpu == nullptr) return std::nullopt;
  return as(Severity::warning,
            family.mismatch((*cpu)->name + " is a CPU build", {"its own operators fail on GPU tensors"}));
}

Verdict known_clash(const Situation& situation, const Family& family) {
  for (const auto& clash : situation.knowledge.frameworks.clashes()) {
    if (clash.package != family.framework.id || !satisfies(family.framework.release(), clash.versions)) continue;
    const Framework* framework = family.python.framework(clash.with);
    const Package* other = framework != nullptr ? &framework->package : family.python.package(clash.with);
    if (other == nullptr || other->version.empty() || satisfies(other->release(), clash.allowed)) continue;
    return Finding{"framework.packages-mismatch",
                   strf("{} does not work with {}", title_of(situation, family.framework), title_of(*other)),
                   {strf("it needs {}{}; otherwise {}", clash.with, clash.allowed, clash.effect)},
                   {InstallWheels{{other->name + clash.allowed}}},
                   clash.fatal ? Severity::error : Severity::warning};
  }
  return std::nullopt;
}

}  // namespace

Findings package_findings(const Situation& situation, const Framework& framework) {
  if (!situation.machine.python) return {};
  const Python& python = *situation.machine.python;
  Family family{python, situation.knowledge.frameworks.at(framework.id), framework, {&framework.package}};
  for (const auto& package : python.packages) {
    if (family.info.accompanied_by(package.name) && python.package(package.name) == &package)
      family.members.push_back(&package);
  }
  Findings findings;
  for (const auto rule : {wrong_python, rival_builds, unmet_requirement, jax_plugin, other_cuda, known_clash}) {
    add(findings, rule(situation, family));
    if (!findings.empty() && findings.back().severity == Severity::error) break;
  }
  return findings;
}

}  // namespace gpuready
