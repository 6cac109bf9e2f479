#include "knowledge/compatibility.hpp"

#include "msg/knowledge.hpp"

namespace gpuready {
namespace {

/// Whether a release's libraries are too old for a GPU. Up to Hopper, older libraries still work through their PTX.
bool predates_gpu(const CudaTable& table, const Version& cuda, CudaMatch match, ComputeCapability gpu) {
  if (gpu.major_part() < 10 || table.release(cuda) == nullptr) return false;
  if (match == CudaMatch::exact) return !table.compiles_for(cuda, gpu);
  // A later release of the newest major version may yet support it.
  return cuda.major_part() != table.releases().back().version.major_part() &&
         !any_of(table.releases(), [&](const CudaRelease& release) {
           return release.version.major_part() == cuda.major_part() && table.compiles_for(release.version, gpu);
         });
}

const GpuFailure* known_failure(const FrameworkInfo& info, const Version& release, ComputeCapability gpu) {
  return first_where(info.failures, [&](const GpuFailure& failure) {
    return failure.capability.major_part() == gpu.major_part() && satisfies(release, failure.versions);
  });
}

CudaMatch match_of(const FrameworkInfo& info, const Version& release, const Version& cuda) {
  const FrameworkBuild* build = info.build_of(release, cuda);
  return build != nullptr && build->pins_its_cuda() ? CudaMatch::exact : CudaMatch::any_minor;
}

}  // namespace

bool target_suits(const Knowledge& knowledge, const Target& target, ComputeCapability gpu,
                  const std::optional<Version>& toolkit) {
  if (target.capability == gpu) return true;
  if (target.capability > gpu || target.scope == Target::Scope::exact) return false;
  if (target.kind == Target::Kind::ptx && target.scope == Target::Scope::portable) return true;
  if (target.capability.major_part() != gpu.major_part() || knowledge.gpus.tegra(target.capability) != nullptr)
    return false;
  const TegraChip* tegra = knowledge.gpus.tegra(gpu);
  return tegra == nullptr || (tegra->shares_from && toolkit && *toolkit >= *tegra->shares_from);
}

bool too_old_for_cuda(const Knowledge& knowledge, const DriverLevel& driver, const Version& cuda) {
  if (driver.cuda && driver.cuda->first(2) >= cuda.first(2)) return false;
  if (driver.cuda && driver.cuda->major_part() < cuda.major_part()) return true;
  const auto oldest = knowledge.cuda.oldest_driver(cuda, driver.platform);
  return oldest && driver.version && !driver.version->reaches(*oldest);
}

bool too_old_for_ptx(const Knowledge& knowledge, const DriverLevel& driver, const Version& ptx) {
  const CudaRelease* release = driver.cuda ? knowledge.cuda.release(*driver.cuda) : nullptr;
  return release != nullptr && ptx > release->ptx;
}

Message driver_needed_for(const Knowledge& knowledge, const Version& cuda, DriverPlatform platform) {
  const auto oldest = knowledge.cuda.oldest_driver(cuda, platform);
  return oldest ? msg::driver_or_later(*oldest) : msg::driver_for_cuda(cuda.major_part());
}

GpuSupport gpu_support(const Knowledge& knowledge, const Version& driver, ComputeCapability gpu) {
  const Architecture* architecture = knowledge.gpus.architecture(gpu);
  if (architecture == nullptr) return GpuSupport::supported;
  if (!architecture->inferred && driver.major_part() < architecture->first_driver) return GpuSupport::driver_too_old;
  const bool dropped = architecture->dropped_in && driver.major_part() >= *architecture->dropped_in;
  return dropped ? GpuSupport::gpu_dropped : GpuSupport::supported;
}

std::optional<Message> cuda_failure(const Knowledge& knowledge, const Version& cuda, CudaMatch match,
                                    ComputeCapability gpu) {
  if (knowledge.cuda.has_dropped(cuda, gpu)) return msg::cuda_dropped_gpu({.cuda = cuda.major_part(), .gpu = gpu.sm()});
  if (!predates_gpu(knowledge.cuda, cuda, match, gpu)) return std::nullopt;
  return msg::cuda_lacks_gpu({.cuda = cuda.first(match == CudaMatch::exact ? 2 : 1), .gpu = gpu.sm()});
}

std::optional<Message> framework_failure(const Knowledge& knowledge, const FrameworkInfo& info, const Version& release,
                                         const std::optional<Version>& cuda, ComputeCapability gpu) {
  if (const GpuFailure* known = known_failure(info, release, gpu)) return known->effect;
  return cuda ? cuda_failure(knowledge, *cuda, match_of(info, release, *cuda), gpu) : std::nullopt;
}

bool framework_fails(const Knowledge& knowledge, const FrameworkInfo& info, const Version& release,
                     const std::optional<Version>& cuda, ComputeCapability gpu) {
  if (known_failure(info, release, gpu) != nullptr) return true;
  return cuda && (knowledge.cuda.has_dropped(*cuda, gpu) ||
                  predates_gpu(knowledge.cuda, *cuda, match_of(info, release, *cuda), gpu));
}

Fit fit(const Knowledge& knowledge, const DeviceCode& code, const std::optional<Version>& cuda, ComputeCapability gpu,
        const DriverLevel& driver) {
  using Outcome = Fit::Outcome;

  Fit best;
  for (const auto& entry : code.entries) {
    if (!target_suits(knowledge, entry.target, gpu, cuda ? cuda : code.toolkit)) continue;
    Outcome outcome = entry.target.kind == Target::Kind::cubin ? Outcome::native : Outcome::jit;
    if (entry.ptx_version && too_old_for_ptx(knowledge, driver, *entry.ptx_version)) outcome = Outcome::ptx_too_new;
    if (const Fit candidate{outcome, entry}; candidate.rank() >= best.rank()) best = candidate;
  }
  // Missing code comes first: no driver would help.
  if (!best.entry) return best;
  const GpuSupport support = driver.version ? gpu_support(knowledge, *driver.version, gpu) : GpuSupport::supported;
  if (support == GpuSupport::gpu_dropped) return {Outcome::driver_dropped_gpu, best.entry};
  if (support == GpuSupport::driver_too_old) return {Outcome::driver_too_old_for_gpu, best.entry};
  if (cuda && too_old_for_cuda(knowledge, driver, *cuda)) return {Outcome::runtime_too_new, best.entry};
  return best;
}

}  // namespace gpuready
