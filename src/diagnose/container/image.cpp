// Whether what an image holds can use the host's GPUs under the host's driver.
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "diagnose/container/image_build.hpp"
#include "diagnose/container/image_frameworks.hpp"
#include "diagnose/container/workload.hpp"
#include "diagnose/rules.hpp"

namespace gpuready {
namespace {

using namespace remedy;

std::string variable(const Service& service, const std::string& name) {
  return service.variables.contains(name) ? service.variables.at(name) : "";
}

/// An image's compat library lifts the driver's CUDA version only for a data-centre card outside WSL.
bool takes_compat(const Situation& host) {
  return host.driver.platform != DriverPlatform::windows && !host.gpus.empty() &&
         !any_of(host.gpus, [&](const Gpu& gpu) {
           return host.knowledge.gpus.is_consumer_product(gpu.name) || gpu.name.starts_with("sm_");
         });
}

/// One term, such as cuda>=12.4 or brand=tesla.
std::optional<bool> holds(const Situation& host, const std::string& term) {
  const auto start = std::min(term.find_first_of("<>=!"), term.size());
  const auto end = std::min(term.find_first_not_of("<>=!", start), term.size());
  const std::string name = term.substr(0, start);
  const std::string relation = term.substr(start, end - start);
  const std::string value = term.substr(end);
  if (name == "brand" && relation == "=" && !host.gpus.empty()) {
    const std::string product = lower(host.gpus.front().name);
    if (contains(product, "geforce") || contains(product, "titan"))
      return value.starts_with(contains(product, "titan") ? "titan" : "geforce");
    return product.starts_with("sm_") ? std::nullopt
                                      : std::optional(!value.starts_with("geforce") && !value.starts_with("titan"));
  }
  const auto own = name == "cuda"     ? host.driver.cuda
                   : name == "driver" ? host.driver.version
                   : name == "arch" && host.oldest_gpu()
                       ? Version::parse(host.oldest_gpu().value_or(ComputeCapability()).str())
                       : std::nullopt;
  if (!own || !Version::parse(value)) return std::nullopt;
  return satisfies(*own, (relation == "=" ? "==" : relation) + value);
}

/// What the name tells, corrected by the image's own variables.
ImageInfo contents_of(const Knowledge& knowledge, const Service& service) {
  ImageInfo info = knowledge.containers.image(service.image);
  if (const auto stated = Version::parse_prefix(variable(service, "CUDA_VERSION")); stated && service.local)
    info.cuda = stated->first(2);
  if (service.added_cuda) info.cuda = service.added_cuda;
  const bool opened = service.local && service.local->contents;
  if (const Toolkit* toolkit = opened ? service.local->contents->selected_toolkit() : nullptr;
      toolkit != nullptr && !info.cuda)
    info.cuda = toolkit->version;
  return info;
}

Verdict name_withdrawn(const Service& service, const ImageInfo& info) {
  if (info.instead.empty() || service.local) return std::nullopt;
  const bool sure = info.instead == "cuda";
  return Finding{"container.image-tag-missing",
                 strf("{} is not an image that its vendor {}", service.image, sure ? "offers" : "documents"),
                 {strf("{}: {}", service.image_place.str(), info.why)},
                 {sure ? Remedy(ChooseImage{"", info.parts, info.cuda}) : Advice{"Use " + info.instead}}};
}

Verdict too_new(const Situation& host, const Service& service, const ImageInfo& info) {
  std::string requirement = variable(service, "NVIDIA_REQUIRE_CUDA");
  const bool by_name =
      !service.variables.contains("NVIDIA_REQUIRE_CUDA") && info.cuda && info.states_need && !service.local;
  if (by_name) requirement = "cuda>=" + info.cuda.value_or(Version()).str();
  const bool waived = has(Strings{"1", "true"}, lower(variable(service, "NVIDIA_DISABLE_REQUIRE"))) ||
                      (service.request && service.request->way == GpuRequest::Way::cdi);
  const bool has_compat = info.states_need || contains(requirement, "brand=");
  const bool lifted = has_compat && takes_compat(host) && host.driver.version &&
                      has(host.knowledge.containers.compat_branches, host.driver.version->major_part());
  const bool refused = !waived && !(by_name && lifted) && meets_requirement(host, requirement) == false;
  const bool fails = info.cuda && !lifted && too_old_for_cuda(host.knowledge, host.driver, *info.cuda);
  const bool leans_on_compat = by_name && lifted && meets_requirement(host, requirement) == false;
  if (!refused && !fails && !leans_on_compat) return std::nullopt;
  const auto cuda = info.cuda ? info.cuda : Version::parse_prefix(after(requirement, "cuda>="));
  return Finding{
      "container.image-too-new",
      service.image + (refused || fails ? " needs a newer driver" : " runs here only through its compat library"),
      {strf("{}: {}", service.image_place.str(),
            refused ? strf("it starts only with {}", before(requirement, " "))
                    : "it holds CUDA " + cuda.value_or(Version()).str()),
       "this machine has " + host.describe_driver()},
      {ChooseImage{info.framework, info.parts},
       Advice{strf("Or keep the image, and update the driver to one for CUDA {}.", cuda.value_or(Version()).str())}},
      refused || fails ? Severity::error : Severity::warning};
}

/// With `alone`, the image holds no framework, so its own CUDA is what it is for.
Verdict wrong_for_gpu(const Situation& host, const Service& service, const ImageInfo& info, bool alone) {
  const auto targets = info.cuda ? host.knowledge.cuda.targets_of(*info.cuda) : std::nullopt;
  for (const auto& gpu : targets && !targets->empty() ? host.gpus : std::vector<Gpu>()) {
    if (!gpu.capability || has(*targets, *gpu.capability)) continue;
    const Strings evidence{strf("{}: CUDA {} is for {} to {}", service.image_place.str(),
                                info.cuda.value_or(Version()).str(), targets->front().sm(), targets->back().sm())};
    const ChooseImage other{info.framework, info.parts};
    if (*gpu.capability < targets->front())
      return Finding{"toolkit.dropped-gpu",
                     strf("The CUDA of {} no longer supports {}", service.image, host.describe(gpu)),
                     evidence,
                     {other}};
    // Cubins of the same major architecture run as they are. Beyond that, only PTX may.
    const bool akin = targets->back().major_part() == gpu.capability->major_part();
    const bool compiles = info.parts == "devel";
    if (akin && !compiles) continue;
    const bool fails = alone && (compiles || cuda_failure(host.knowledge, *info.cuda, true, *gpu.capability));
    const Severity otherwise = akin ? Severity::note : Severity::warning;
    return Finding{"toolkit.too-old-for-gpu",
                   strf("The CUDA of {} is older than {}", service.image, host.describe(gpu)),
                   evidence,
                   {other},
                   fails ? Severity::error : otherwise};
  }
  return std::nullopt;
}

Finding driver_inside(Strings evidence) {
  return {"container.driver-in-image",
          "The image holds a driver, which clashes with the one that the engine mounts",
          std::move(evidence),
          {Advice{"Install no driver in an image, and do not commit one that ran with the GPU. For nvcc, take "
                  "cuda-toolkit-X-Y or a devel image."}}};
}

Verdict installs_driver(const Situation& host, const Service& service) {
  Strings packages = host.knowledge.platforms.driver_packages;
  append(packages, {"cuda", "cuda-1*", "cuda-runtime-*"});
  for (const auto& command : service.commands) {
    for (const auto& word : command.words) {
      const bool package = installs(command, {"apt", "apt-get", "dnf", "yum", "zypper"});
      const bool driver = (package && matches_any(packages, before(word, "="))) ||
                          (wildcard_match("*NVIDIA-Linux-*.run", word) && !has(command.words, "-x") &&
                           !has(command.words, "--extract-only") &&
                           (&word == command.words.data() || command.words[0].ends_with("sh")));
      if (driver)
        return as(command.conditional ? Severity::warning : Severity::error,
                  driver_inside({strf("{} installs {}", command.place.str(), word)}));
      if (package && word == "nvidia-cuda-toolkit")
        return as(Severity::warning,
                  driver_inside(
                      {command.place.str() + " installs nvidia-cuda-toolkit, which pulls in the driver's libraries"}));
    }
  }
  return std::nullopt;
}

Verdict lacks_nvcc(const Service& service, const ImageInfo& info) {
  if (info.parts != "base" && info.parts != "runtime") return std::nullopt;
  for (const auto& command : service.commands) {
    if (any_of(command.words, [](const std::string& word) {
          return matches_any({"*cuda-nvcc*", "*cuda-toolkit*", "cuda-compiler*", "cuda-minimal-build*",
                              "/usr/local/cuda*/", "/usr/local/cuda", "/usr/local/cuda-*", "*/bin/nvcc"},
                             word);
        }))
      break;
    if (!command.words.empty() && command.words[0] == "nvcc" && !command.conditional)
      return Finding{"toolkit.missing",
                     strf("A {} image has no nvcc", info.parts),
                     {command.place.str() + " calls it"},
                     {ChooseImage{"", "devel", info.cuda}}};
  }
  return std::nullopt;
}

Verdict driver_files(const Machine& inside) {
  Strings evidence;
  std::vector<DriverLibrary> libraries = inside.driver.copies;
  for (const auto& library : {inside.driver.cuda, inside.driver.nvml}) {
    if (library) libraries.push_back(*library);
  }
  for (const auto& library : libraries) {
    if (library.kind == DriverLibrary::Kind::driver || library.kind == DriverLibrary::Kind::damaged)
      add_once(evidence, "it has " + library.path);
  }
  return evidence.empty() ? Verdict() : driver_inside(evidence);
}

/// The start with the GPU is the proof.
Verdict failed_start(const Situation& host, const Service& service, const LocalImage& image, ServiceAnswer& answer) {
  if (!image.gpu_failure.empty()) {
    return Finding{"container.toolkit-missing",
                   strf("The engine cannot start {} with the GPU", service.image),
                   {image.gpu_failure},
                   {Advice{"Give that message to gpuready explain."}}};
  }
  if (!image.with_gpu) return std::nullopt;
  const Situation inside(host.knowledge, *image.with_gpu);
  answer.counts = gpu_counts(host, inside);
  Verdict fault = startup_fault(inside);
  if (answer.counts.back().count == 0 && (!fault || inside.machine.driver.proven()))
    fault = Finding{"container.no-gpu-requested",
                    "The container asks for the GPUs, and gets none",
                    {},
                    {Advice{"Start it by hand, and give nvidia-smi's output to gpuready explain."}}};
  if (!fault) return fault;
  fault->evidence.push_back(describe_counts(answer.counts));
  std::erase_if(fault->remedies, [](const Remedy& remedy) { return !std::holds_alternative<Advice>(remedy); });
  if (fault->remedies.empty()) fault->remedies = {Advice{"Inside the container, gpuready doctor prints the commands."}};
  return fault;
}

}  // namespace

std::optional<bool> meets_requirement(const Situation& host, const std::string& requirement) {
  // Blanks mean or, and commas mean and.
  std::optional<bool> met = words(requirement).empty();
  for (const auto& choice : words(requirement)) {
    std::optional<bool> all = true;
    for (const auto& term : words(choice, ",")) {
      if (const auto one = holds(host, term); all != false && one != true) all = one;
    }
    if (met != true && all != false) met = all;
  }
  return met;
}

Findings image_findings(const Situation& host, const Service& service, ServiceAnswer& answer) {
  const ImageInfo info = contents_of(host.knowledge, service);
  const bool opened = service.local && service.local->contents;
  ImageFrameworks frameworks = judge_image_frameworks(host, service, info);
  Strings holds{info.cuda ? "CUDA " + info.cuda->str() : ""};
  append(holds, frameworks.titles);
  answer.holds = listed(holds);
  answer.unknowns = frameworks.unknowns;

  Findings findings;
  add(findings, name_withdrawn(service, info));
  add(findings, too_new(host, service, info));
  add(findings, opened ? driver_files(*service.local->contents) : installs_driver(host, service));
  add(findings, lacks_nvcc(service, info));
  const bool alone = frameworks.titles.empty() && frameworks.unknowns.empty();
  const auto old_or_new = wrong_for_gpu(host, service, info, alone);
  // A framework brings a CUDA of its own.
  const bool wheel_decides =
      !frameworks.unknowns.empty() || any_of(frameworks.cudas, [&](const Version& cuda) { return cuda != info.cuda; });
  if (old_or_new && frameworks.findings.empty())
    findings.push_back(wheel_decides ? as(std::max(old_or_new->severity, Severity::warning), *old_or_new)
                                     : *old_or_new);
  for (auto& finding : frameworks.findings) {
    if (!any_of(findings,
                [&](const Finding& known) { return known.id == finding.id && known.severity <= finding.severity; }))
      findings.push_back(std::move(finding));
  }
  if (const auto fault = service.local ? failed_start(host, service, *service.local, answer) : std::nullopt;
      fault && !any_of(findings, is_error))
    findings.push_back(*fault);
  if (any_of(findings, is_error)) {
    answer.can_use_gpu = false;
  } else {
    if (info.unlisted && !service.local)
      answer.unknowns.push_back({"that " + service.image + " exists", "it is newer than gpuready's list of tags"});
    // A name such as app:cuda12.1 does not tell what else the image holds.
    const bool by_cuda = info.cuda && (opened || !info.parts.empty() || service.added_cuda) && !old_or_new;
    const bool judged = (by_cuda || !frameworks.cudas.empty()) && host.oldest_gpu() && host.driver.cuda;
    if (answer.unknowns.empty() && (judged || !answer.counts.empty())) answer.can_use_gpu = true;
  }
  append(findings, unread_requirements(service));
  return findings;
}

}  // namespace gpuready
