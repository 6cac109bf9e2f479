#include "diagnose/container/image_frameworks.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/pattern.hpp"
#include "diagnose/container/image_build.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

bool is_gpu_build(const Framework& framework) { return framework.build == Framework::Build::cuda; }

/// What would fix these is a change to the image.
Findings findings_on_host(const Situation& host, Machine inside, const std::string& id) {
  inside.gpus = host.gpus;
  for (auto& gpu : *inside.gpus) gpu.offered.reset();
  inside.driver = {.assumed = host.driver.version, .reported_cuda = host.driver.cuda};
  inside.wsl = host.driver.platform == DriverPlatform::windows ? std::optional(Wsl()) : std::nullopt;
  Findings findings = framework_findings(Situation(host.knowledge, inside), host.knowledge.frameworks.at(id), false);
  for (auto& finding : findings) {
    const bool other_build =
        has(Strings{"driver.too-old", "framework.cpu-build", "framework.no-kernel-for-gpu"}, finding.id);
    finding.remedies = {other_build
                            ? Remedy(remedy::ChooseImage{id})
                            : remedy::Advice{"Fix this in the image. Inside it, gpuready doctor prints the commands."}};
    if (finding.id == "driver.too-old") finding.id = "container.image-too-new";
  }
  return findings;
}

ImageFrameworks judge_contents(const Situation& host, const Machine& inside) {
  ImageFrameworks result;
  const auto frameworks = inside.python ? inside.python->frameworks : std::vector<Framework>();
  for (const auto& framework : frameworks) {
    result.titles.push_back(title_of(host, framework));
    if (framework.cuda) result.cudas.push_back(*framework.cuda);
    // People keep CPU builds on purpose, beside the framework that does their GPU work.
    if (is_gpu_build(framework) || !any_of(frameworks, is_gpu_build))
      append(result.findings, findings_on_host(host, inside, framework.id));
  }
  return result;
}

/// Whether the image has the libraries that a framework's wheel does not bring. Nothing if that cannot be told.
std::optional<bool> has_libraries(const Service& service, const ImageInfo& image, const Framework& framework,
                                  const FrameworkBuild& build) {
  static const Pattern source("(?i)cuda-|cudnn|cublas|nvidia|toolkit|torch|/cuda");
  const bool same_major = image.cuda && image.cuda->major_part() == build.cuda.major_part();
  const bool full = image.parts == "runtime" || image.parts == "devel";
  if (same_major && (image.framework == framework.id || (full && (!build.cudnn || contains(service.image, "cudnn")))))
    return true;
  const auto may_bring = [](const std::string& word) { return source.in(word); };
  const bool adds_some =
      any_of(service.commands, [&](const BuildCommand& command) { return any_of(command.words, may_bring); }) ||
      any_of(service.installs, [&](const PackageInstall& install) {
        return any_of(install.requirements, may_bring) || !install.opaque.empty() || !install.unread.empty();
      });
  const bool known_base = image.plain || (!image.parts.empty() && image.framework.empty());
  return known_base && !adds_some && !service.added_cuda ? std::optional(false) : std::nullopt;
}

void judge_built(const Situation& host, const Service& service, const ImageInfo& image, const BuiltFramework& built,
                 ImageFrameworks& result) {
  const auto leave_open = [&](const std::string& reason) {
    result.unknowns.push_back({strf("the {} of {}", built.info->name, built.place.str()), reason});
  };
  if (built.builds.empty()) return leave_open("which build that installs cannot be told");
  std::vector<Findings> verdicts;
  for (const auto& framework : built.builds)
    verdicts.push_back(findings_on_host(host, {.python = Python{.frameworks = {framework}}}, framework.id));
  const auto fails = [](const Findings& findings) { return any_of(findings, is_error); };
  if (any_of(verdicts, fails) && !all_of(verdicts, fails))
    return leave_open("its release depends on the image's Python, and not all of them suit: pin one with ==");
  const Framework& newest = built.builds.front();
  for (auto& finding : verdicts.front()) {
    add_once(finding.evidence, newest.build_evidence);
    result.findings.push_back(finding);
  }
  if (fails(verdicts.front())) return;
  const auto* build = newest.cuda ? built.info->build_of(newest.release(), newest.cuda) : nullptr;
  if (build == nullptr || build->code.empty()) return leave_open("gpuready's tables do not describe that build");
  result.cudas.push_back(*newest.cuda);
  const auto supplied = built.needs_libraries ? has_libraries(service, image, newest, *build) : true;
  if (!supplied) leave_open("it brings no CUDA libraries, and whether the image has those that it needs is unknown");
  if (supplied == false)
    result.findings.push_back(
        {"library.missing",
         strf("The image lacks the CUDA libraries that {} needs", title_of(host, newest)),
         {strf("{} without those of CUDA {}{}", newest.build_evidence, build->cuda.major_part(),
               build->cudnn ? " and cuDNN" : ""),
          strf("{} does not have them all", service.image)},
         {remedy::Advice{
             strf("For a Dockerfile that has them, run: gpuready container init {}=={}", newest.id, newest.version)}}});
}

}  // namespace

ImageFrameworks judge_image_frameworks(const Situation& host, const Service& service, const ImageInfo& image) {
  if (service.local && service.local->contents) return judge_contents(host, *service.local->contents);
  ImageFrameworks result;
  for (const auto& install : service.installs) append(result.unknowns, install.unread);
  const auto all = frameworks_of(host.knowledge, service, image);
  const auto may_use_gpu = [](const BuiltFramework& one) {
    return one.builds.empty() || is_gpu_build(one.builds.front());
  };
  for (const auto& built : all) {
    result.titles.push_back(built.builds.size() == 1 ? title_of(host, built.builds.front()) : built.info->name);
    if (may_use_gpu(built) || !any_of(all, may_use_gpu)) judge_built(host, service, image, built, result);
  }
  return result;
}

Findings unread_requirements(const Service& service) {
  Finding finding{"container.requirements-unread",
                  "The build installs requirements that cannot be read, so the image could not be judged",
                  {},
                  {remedy::Advice{"Keep them in a file of the project, and bring that in with COPY."},
                   remedy::Advice{"Or build the image, and give its name to gpuready container check."}}};
  for (const auto& install : service.installs) {
    for (const auto& file : install.conditional ? std::vector<Unknown>() : install.unread)
      finding.evidence.push_back(strf("{} needs {}: {}", install.place.str(), file.fact, file.reason));
  }
  return finding.evidence.empty() ? Findings() : Findings{finding};
}

}  // namespace gpuready
