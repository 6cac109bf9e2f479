#include "knowledge/cuda.hpp"

#include "base/format.hpp"
#include "base/path.hpp"
#include "base/requirement.hpp"

namespace gpuready {
namespace {

std::optional<std::string> suffix_for(const Strings& rules, const Version& release) {
  // "11" alone comes from a name such as cupy-cuda11x, which means 11.2 and later.
  const Version cuda = release.size() == 1 ? Version{release.major_part(), 2} : release;
  for (const auto& rule : rules) {
    if (!satisfies(cuda.first(2), before(rule, " "))) continue;
    const std::string suffix = replace_all(after(rule, " "), "Y", std::to_string(cuda.minor_part()));
    return replace_all(suffix, "X", std::to_string(cuda.major_part()));
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> CudaLibrary::soname(const Version& cuda) const {
  const auto suffix = suffix_for(sonames, cuda);
  return suffix ? std::optional(stem + ".so." + *suffix) : std::nullopt;
}

std::optional<std::string> CudaLibrary::dll(const Version& cuda) const {
  const auto suffix = suffix_for(dlls.empty() ? sonames : dlls, cuda);
  if (!suffix) return std::nullopt;
  return strf("{}{}{}.dll", after(stem, "lib"), dlls.empty() ? "64_" : "", replace_all(*suffix, ".", ""));
}

std::string CudaLibrary::wheel_for(int cuda_major) const {
  return suffixed || cuda_major < 13 ? strf("{}-cu{}", wheel, cuda_major) : wheel;
}

std::string CudaLibrary::directory_for(int cuda_major) const {
  return suffixed || cuda_major < 13 ? directory : strf("cu{}", cuda_major);
}

CudaTable::CudaTable(const Row& table) : driver_libraries_(table.list("driver_library")) {
  table.read("release", releases_);
  table.read("target", targets_);
  table.read("cubin_format_8", format_8_);
  table.read("glibc_clash", glibc_clashes_);
  if (!table.optional_rows("compiler_clash").empty()) table.read("compiler_clash", compiler_clashes_);
  table.read("library", libraries_);
}

bool CudaTable::compiles_for(const Version& cuda, ComputeCapability gpu) const {
  const CudaRelease* known = release(cuda);
  return known != nullptr && any_of(targets_, [&](const Span& span) {
           return has(span.capabilities, gpu) && satisfies(known->version, span.cuda);
         });
}

bool CudaTable::has_dropped(const Version& cuda, ComputeCapability gpu) const {
  const CudaRelease* known = release(cuda);
  return known != nullptr && !any_of(targets_, [&](const Span& span) {
           return any_of(span.capabilities, [&](ComputeCapability one) { return one <= gpu; }) &&
                  satisfies(known->version, span.cuda);
         });
}

const CudaRelease* CudaTable::release(const Version& cuda) const {
  const Version wanted = cuda.first(2);
  return first_where(releases_, [&](const CudaRelease& entry) { return entry.version == wanted; });
}

std::optional<Version> CudaTable::ceiling_of(const Version& driver) const {
  constexpr int numbers_in_a_branch = 5;
  if (driver.major_part() >= releases_.back().branch + numbers_in_a_branch) return std::nullopt;
  std::optional<Version> ceiling;
  for (const auto& entry : releases_) {
    if (entry.branch <= driver.major_part()) ceiling = entry.version;
  }
  return ceiling;
}

std::optional<Version> CudaTable::oldest_driver(const Version& cuda, DriverPlatform platform) const {
  const CudaRelease* entry = release(cuda);
  // A minor version newer than the table shares its major version's floor.
  if (entry == nullptr && cuda.major_part() == releases_.back().version.major_part()) entry = &releases_.back();
  if (entry == nullptr) return std::nullopt;
  return platform == DriverPlatform::windows ? entry->oldest_windows_driver : entry->oldest_linux_driver;
}

std::optional<Version> CudaTable::first_with_ptx(const Version& ptx) const {
  const auto* entry = first_where(releases_, [&](const CudaRelease& candidate) { return candidate.ptx >= ptx; });
  return entry == nullptr ? std::nullopt : std::optional(entry->version);
}

std::optional<std::vector<ComputeCapability>> CudaTable::targets_of(const Version& cuda) const {
  const CudaRelease* known = release(cuda);
  if (known == nullptr) return std::nullopt;
  std::vector<ComputeCapability> result;
  for (const auto& span : targets_) {
    if (satisfies(known->version, span.cuda)) append(result, span.capabilities);
  }
  std::sort(result.begin(), result.end());
  return result;
}

std::optional<Version> CudaTable::toolkit_behind(const DeviceCode& code) const {
  std::optional<Version> oldest = code.toolkit;
  const auto at_least = [&](const std::optional<Version>& version) { oldest = std::max(oldest, version); };
  for (const auto& [below, cuda] : format_8_) {
    if (code.lowest_in_format_8 && *code.lowest_in_format_8 < below) at_least(cuda);
  }
  for (const auto& entry : code.entries) {
    if (entry.ptx_version) at_least(first_with_ptx(*entry.ptx_version).value_or(releases_.back().version));
    const auto* span =
        first_where(targets_, [&](const Span& s) { return has(s.capabilities, entry.target.capability); });
    if (span != nullptr) at_least(Requirement{.specifiers = span->cuda}.lowest());
  }
  if (oldest && oldest->size() == 1) return Version{oldest->major_part(), 0};
  return oldest;
}

std::optional<Version> CudaTable::toolkit_of(const DeviceCode& code) const {
  // PTX is as new as the toolkit that wrote it. Compressed cubins alone give only a floor.
  const auto has_ptx = [](const DeviceCode::Entry& entry) { return entry.ptx_version.has_value(); };
  const auto beyond_table = [&](const DeviceCode::Entry& entry) { return entry.ptx_version > releases_.back().ptx; };
  if (any_of(code.entries, beyond_table) || !any_of(code.entries, has_ptx)) return code.toolkit;
  return toolkit_behind(code);
}

std::optional<Version> CudaTable::cuda_behind(const std::string& soname) const {
  const std::string name = lower(file_name(soname));
  if (name.starts_with("cudart64_") || name.starts_with("cublas64_") || name.starts_with("cublaslt64_")) {
    const int number = leading_number(after(name, "_")).value_or(0);  // 12, or 110 for 11.0
    if (number == 0) return std::nullopt;
    return number < 50 ? Version{number, 0} : Version{number / 10, number % 10};
  }
  const CudaLibrary* known = library(soname);
  if (known == nullptr) return std::nullopt;
  for (const auto& entry : releases_) {
    if (known->soname(entry.version) == file_name(soname)) return entry.version;
  }
  // The libraries that are numbered like CUDA itself can show a major version newer than the table.
  const auto number = Version::parse(after(name, ".so."));
  if (!number || number->major_part() <= releases_.back().version.major_part()) return std::nullopt;
  const Version cuda{number->major_part(), 0};
  return known->soname(cuda) == file_name(soname) ? std::optional(cuda) : std::nullopt;
}

const CompilerClash* CudaTable::compiler_clash(const Version& nvcc, const Version& gcc) const {
  const auto last_of_series = [](const Version& version) {
    constexpr int last = 999;
    return Version{version.major_part(), version.size() > 1 ? version.minor_part() : last,
                   version.size() > 2 ? version.part(2) : last};
  };
  return first_where(compiler_clashes_, [&](const CompilerClash& clash) {
    return satisfies(last_of_series(nvcc), clash.nvcc) && satisfies(last_of_series(gcc), clash.gcc);
  });
}

const CudaLibrary* CudaTable::library(std::string_view name) const {
  const std::string file = lower(file_name(name));
  const std::string stem(file.ends_with(".dll")
                             ? "lib" + std::string(before(before(file, "64_"), "_"))
                             : before(before(file, ".so"), file.starts_with("libcudnn") ? "_" : "."));
  return first_where(libraries_, [&](const CudaLibrary& entry) { return lower(entry.stem) == stem; });
}

bool CudaTable::is_cudnn(std::string_view name) const {
  const CudaLibrary* known = library(name);
  return known != nullptr && known->stem == "libcudnn";
}

bool CudaTable::is_driver_library(std::string_view name) const {
  return matches_any(driver_libraries_, lower(file_name(name)));
}

}  // namespace gpuready
