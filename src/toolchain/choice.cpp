#include "toolchain/choice.hpp"

#include <algorithm>
#include <tuple>

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "diagnose/rules.hpp"
#include "diagnose/toolkit/toolkit_fit.hpp"
#include "plan/system/bare.hpp"
#include "plan/system/package_manager.hpp"

namespace gpuready {
namespace {

using State = CompilerChoice::State;

Refusal refusal_of(const Situation& situation, const Version& cuda, const ToolkitWish& wish) {
  const Knowledge& knowledge = situation.knowledge;
  for (const auto& gpu : situation.gpus) {
    if (gpu.capability && !knowledge.cuda.compiles_for(cuda, *gpu.capability))
      return {Refusal::gpu,
              "compiles for " + (situation.gpus.size() > 1 ? "all of these GPUs" : situation.describe(gpu))};
  }
  // An engine compares even the minor version with the driver's.
  if (too_old_for_cuda(knowledge, situation.driver, cuda) ||
      (wish.in_image && situation.driver.cuda && *situation.driver.cuda < cuda))
    return {Refusal::driver, "runs under " + situation.describe_driver()};
  if (wish.compiles && glibc_clash(situation, cuda) != nullptr)
    return {Refusal::system,
            strf("that suits the GPU and the driver compiles against glibc {}", situation.machine.system.glibc->str())};
  return {};
}

std::string conda_in_use(const Machine& machine) {
  const Toolkit* selected = machine.selected_toolkit();
  if (selected == nullptr || selected->origin != "conda")
    return machine.workplace ? machine.workplace->conda_prefix : "";
  return file_name(selected->root) == "Library" ? parent_path(selected->root) : selected->root;
}

Source source_of(const Situation& situation, const Version& cuda, const ToolkitWish& wish) {
  const Machine& machine = situation.machine;
  const ToolkitSources sources = situation.knowledge.install.sources(cuda);
  if (wish.in_image) {
    const auto name = situation.knowledge.containers.cuda_image(cuda, "");
    return name && contains(*name, ":" + cuda.str() + ".") ? Source::image : Source::by_hand;
  }
  if (sources.conda && !conda_in_use(machine).empty() && !wish.as_user) return Source::conda;
  const Distribution* distribution = PackageManager(situation).distribution();
  if (!wish.as_user && machine.system.windows && !sources.installer.empty()) return Source::installer;
  if (!wish.as_user && distribution != nullptr && satisfies(cuda, distribution->toolkits)) return Source::packages;
  return sources.labels.empty() || machine.system.musl ? Source::by_hand : Source::archives;
}

std::string title_of(const Knowledge& knowledge, const Version& toolset) {
  return strf("Visual Studio {} (MSVC {})", knowledge.windows.toolset(toolset).year, toolset.first(2).str());
}

CompilerChoice choose_msvc(const Situation& situation, const Toolkit& toolkit) {
  if (const auto accepted = accepted_toolsets(situation, toolkit); !accepted.empty())
    return {title_of(situation.knowledge, accepted.back().toolset->version)};
  const ToolsetInfo* offer = toolset_to_install(situation.knowledge, toolkit);
  if (offer == nullptr) return {"Visual Studio", State::by_hand};
  return {title_of(situation.knowledge, *offer->install),
          offer->component.empty() ? State::by_hand : State::to_install};
}

std::vector<ToolkitChoice> kept_toolkits(const Situation& situation, const ToolkitWish& wish) {
  std::vector<ToolkitChoice> kept;
  if (!wish.may_keep || !situation.machine.toolkits) return kept;
  for (const auto& toolkit : *situation.machine.toolkits) {
    if (!toolkit.version || !satisfies(*toolkit.version, wish.specifiers) || toolkit.origin == "wheels") continue;
    if (wish.compiles ? toolkit_suits(situation, toolkit)
                      : toolkit.missing_parts.empty() && !refusal_of(situation, *toolkit.version, wish))
      kept.push_back({*toolkit.version, Source::kept, &toolkit,
                      toolkit.origin == "conda" ? conda_in_use(situation.machine) : "",
                      wish.compiles ? choose_compiler(situation, toolkit) : CompilerChoice()});
  }
  return kept;
}

/// The newest that the driver covers in full, and failing that the oldest.
std::pair<bool, int> merit(const Situation& situation, const Version& cuda) {
  const int number = cuda.major_part() * 100 + cuda.minor_part();
  return reads_ptx_of(situation, cuda) ? std::pair(true, number) : std::pair(false, -number);
}

bool suits(const Situation& situation, const CudnnRelease& release, int cuda_major) {
  return has(release.cuda_majors, cuda_major) && all_of(situation.gpus, [&](const Gpu& gpu) {
           return !gpu.capability || (*gpu.capability >= release.lowest &&
                                      gpu.capability->number <= release.highest.value_or(gpu.capability->number));
         });
}

}  // namespace

std::vector<ToolkitChoice> offered_toolkits(const Situation& situation, const ToolkitWish& wish, Refusal& refusal) {
  const Machine& machine = situation.machine;
  std::vector<ToolkitChoice> offered = kept_toolkits(situation, wish);
  for (const auto& release : situation.knowledge.cuda.releases()) {
    if (!release.has_toolkit || !satisfies(release.version, wish.specifiers)) continue;
    ToolkitChoice choice{release.version, source_of(situation, release.version, wish)};
    Refusal own = refusal_of(situation, choice.cuda, wish);
    if (!own && wish.in_image && choice.source != Source::image)
      own = {Refusal::gpu, "that suits the GPU has an image"};
    if (choice.source == Source::conda) choice.conda_prefix = conda_in_use(machine);
    if (wish.in_image || (choice.source == Source::conda && !machine.system.windows)) {
      choice.compiler.name = wish.in_image ? "the image's GCC" : "conda's GCC";
    } else if (!own && wish.compiles) {
      choice.compiler = choose_compiler(situation, {.version = choice.cuda});
    }
    own ? refusal.keep_nearest(std::move(own)) : offered.push_back(std::move(choice));
  }
  const auto rank = [&](const ToolkitChoice& choice) {
    // Changing the toolkit is cheaper than adding a Visual Studio.
    const bool keeps_studio = machine.system.windows && choice.compiler.state == State::at_hand;
    return std::tuple(choice.source != Source::by_hand && choice.compiler.state != State::by_hand, keeps_studio,
                      choice.kept != nullptr, choice.source == Source::conda, reads_ptx_of(situation, choice.cuda),
                      choice.source, choice.kept != nullptr && choice.kept == machine.selected_toolkit(),
                      machine.system.windows ? State::at_hand : choice.compiler.state, merit(situation, choice.cuda));
  };
  std::stable_sort(offered.begin(), offered.end(), [&](const auto& a, const auto& b) { return rank(a) > rank(b); });
  return offered;
}

std::optional<Version> choose_toolkit(const Situation& situation, const std::string& specifiers) {
  const Situation driven = with_working_driver(situation);
  Refusal ignored;
  std::optional<Version> best;
  for (const auto& choice : offered_toolkits(driven, {.specifiers = specifiers, .may_keep = false}, ignored)) {
    if (!best || merit(driven, choice.cuda) > merit(driven, *best)) best = choice.cuda;
  }
  return best;
}

bool reads_ptx_of(const Situation& situation, const Version& cuda) {
  const CudaRelease* release = situation.knowledge.cuda.release(cuda);
  return release == nullptr || !too_old_for_ptx(situation.knowledge, situation.driver, release->ptx);
}

CompilerChoice choose_compiler(const Situation& situation, const Toolkit& toolkit) {
  if (situation.machine.system.windows) return choose_msvc(situation, toolkit);
  if (own_compiler_suits(situation, toolkit)) {
    const auto& version = toolkit.compiler->version;
    return {(toolkit.compiler->clang ? "Clang" : "GCC") + (version ? strf(" {}", version->major_part()) : "")};
  }
  const auto own = system_gcc(situation);
  const auto newest = newest_gcc(situation.knowledge, toolkit);
  if (!newest || !own || own <= newest) return {own ? strf("GCC {}", *own) : "GCC"};
  const auto& others = situation.machine.other_compilers;
  if (const auto past = others.upper_bound(*newest); past != others.begin())
    return {strf("GCC {}", std::prev(past)->first)};
  const auto side = side_gcc(situation, *newest);
  return {strf("GCC {}", side.value_or(*newest)), side ? State::to_install : State::by_hand};
}

const ToolsetInfo* toolset_to_install(const Knowledge& knowledge, const Toolkit& toolkit) {
  const ToolsetInfo* offer = nullptr;
  for (const auto& info : knowledge.windows.toolsets) {
    if (info.install && msvc_refusal(knowledge, toolkit, {*info.install}).empty()) offer = &info;
  }
  return offer;
}

std::optional<int> system_gcc(const Situation& situation) {
  const Machine& machine = situation.machine;
  if (machine.workplace && machine.workplace->gcc) return machine.workplace->gcc;
  const BareSystem* bare =
      situation.knowledge.install.system(machine.system.family, machine.system.release.value_or(Version()));
  return bare == nullptr ? std::nullopt : bare->gcc;
}

std::optional<int> side_gcc(const Situation& situation, int newest) {
  const Distribution* distribution = PackageManager(situation).distribution();
  std::optional<int> offered;
  for (const int major : distribution == nullptr ? std::vector<int>() : distribution->gcc) {
    if (major <= newest) offered = major;
  }
  return offered;
}

std::optional<CudnnChoice> choose_cudnn(const Situation& situation, const ToolkitChoice& toolkit,
                                        const ToolkitWish& wish) {
  const Machine& machine = situation.machine;
  const int major = toolkit.cuda.major_part();
  for (const auto& cudnn : wish.may_keep ? machine.cudnns.value_or(std::vector<Cudnn>()) : std::vector<Cudnn>()) {
    if (cudnn.version && satisfies(*cudnn.version, wish.specifiers) && cudnn.cuda_major.value_or(major) == major &&
        !judge_cudnn(situation, cudnn, nullptr))
      return CudnnChoice{*cudnn.version, Source::kept};
  }
  const auto& releases = situation.knowledge.install.cudnns;
  const int in_image = situation.knowledge.containers.cudnn_in_image(toolkit.cuda).second;
  const CudnnRelease* best = nullptr;
  for (const auto& release : releases) {
    if (suits(situation, release, major) && satisfies(release.version, wish.specifiers) &&
        (!wish.in_image || release.version.major_part() == in_image))
      best = &release;
  }
  if (best == nullptr) return std::nullopt;
  if (wish.in_image) return CudnnChoice{{in_image}, Source::image};
  const bool packaged =
      !wish.as_user && PackageManager(situation).distribution() != nullptr && best->version.major_part() >= 9;
  return CudnnChoice{best->version,
                     !toolkit.conda_prefix.empty() ? Source::conda
                     : packaged                    ? Source::packages
                     : best->archived              ? Source::archives
                                                   : Source::by_hand,
                     best != &releases.back() ||
                         contains(replace_all(wish.specifiers, ".*", ""), strf("=={}.", best->version.major_part()))};
}

}  // namespace gpuready
