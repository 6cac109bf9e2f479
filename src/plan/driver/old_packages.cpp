#include "plan/driver/old_packages.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/pattern.hpp"

namespace gpuready {
namespace {

/// An installed package that is tied to the driver.
struct DriverPart {
  /// With its architecture, if that is a foreign one.
  std::string name;
  /// The branch that its name has, as Ubuntu's packages and NVIDIA's older ones do.
  std::optional<int> named_branch;
  /// By its version; 0 if that is not a driver's.
  int branch = 0;
  bool is_tool = false;

  [[nodiscard]] bool is(const Strings& patterns) const { return matches_any(patterns, before(name, ":")); }
  [[nodiscard]] bool is_signed_module() const { return named_branch && is({"linux-modules-nvidia-*"}); }
  /// Only NVIDIA's repository has these.
  [[nodiscard]] bool is_metapackage() const { return is({"cuda-drivers*", "nvidia-open", "nvidia-open-5*"}); }
  [[nodiscard]] bool is_of_unnamed_branch() const { return !named_branch && branch >= first_unnamed_branch; }
  [[nodiscard]] bool names_other_branch(std::optional<int> wanted) const {
    return named_branch && named_branch != wanted;
  }
};

std::vector<DriverPart> installed_parts(const Situation& situation) {
  // After a dot, such a number is a kernel's, as in linux-signatures-nvidia-6.8.0-101-generic.
  static const Pattern branch_in_name(R"(^[^.]*-(\d{3})(?:[-:]|$))");
  const Strings tools = PackageManager(situation).names_for(Purpose::driver_tools);
  std::vector<DriverPart> parts;
  for (const auto& [name, version] : situation.machine.system.packages) {
    if (!situation.knowledge.platforms.belongs_to_driver(name) || is_branch_pin(name)) continue;
    const auto named = branch_in_name.first(name);
    parts.push_back(
        {name, named ? leading_number(named->groups[0]) : std::nullopt, branch_of_package(version), has(tools, name)});
  }
  return parts;
}

/// Returns "580-open" for a package such as linux-modules-nvidia-580-open-6.8.0-40-generic.
std::string variant_of_modules(const std::string& name) {
  static const Pattern variant(R"(^linux-modules-nvidia-(\d+(?:-server)?(?:-open)?))");
  const auto match = variant.first(name);
  return match ? match->groups[0] : "";
}

bool has_later_driver(const Situation& situation, int branch) {
  const auto is_later = [&](const std::string& name) {
    return !is_branch_pin(name) && branch_of_package(situation.machine.system.packages.at(name)) > branch;
  };
  return any_of(PackageManager(situation).driver_packages(), is_later);
}

}  // namespace

Strings make_way_for_ubuntus(const Situation& situation, const std::string& variant) {
  const Strings bundled = PackageManager(situation).names_for(Purpose::bundled_with_driver);
  Strings arguments;
  for (const auto& part : installed_parts(situation)) {
    // The signed open and proprietary modules do not conflict, and of two the kernel may load either.
    const bool other_modules = part.is_signed_module() && variant_of_modules(part.name) != variant;
    if (other_modules || part.names_other_branch(leading_number(variant)) || part.is_of_unnamed_branch() ||
        part.is_metapackage() || part.is(bundled))
      arguments.push_back(part.name + "-");
  }
  return arguments;
}

Strings make_way_for_nvidias(const Situation& situation, std::optional<int> branch, bool open) {
  const bool ubuntu = situation.machine.system.family == "ubuntu";
  const auto parts = installed_parts(situation);
  Strings arguments;
  // A metapackage may be content with either kind of module, and so would leave the installed kind in place.
  if (!parts.empty() && ubuntu && branch) arguments = {strf("nvidia-driver-{}{}", *branch, open ? "-open" : "")};
  if (!parts.empty() && situation.machine.system.family == "debian")
    arguments = {open ? "nvidia-kernel-open-dkms" : "nvidia-kernel-dkms"};
  for (const auto& part : parts) {
    const bool later = branch && part.is_of_unnamed_branch();
    if (later) add_once(arguments, "--allow-downgrades");
    if (later && (part.is_tool || (!ubuntu && part.is({"nvidia-driver", "nvidia-driver-cuda"})))) {
      arguments.push_back(part.name);
    } else if (part.names_other_branch(branch) || part.is_signed_module() || contains(part.name, "-server") ||
               (later && (ubuntu || part.is_metapackage()))) {
      arguments.push_back(part.name + "-");
    }
  }
  return arguments;
}

Strings make_way_for_newest(const Situation& situation) {
  Strings arguments;
  for (const auto& part : installed_parts(situation)) {
    if (part.named_branch && *part.named_branch <= situation.knowledge.platforms.preferred_driver)
      arguments.push_back(part.name + "-");
  }
  return arguments;
}

Strings back_to_debians(const Situation& situation, int branch, Strings names) {
  const std::string& codename = situation.machine.system.codename;
  if (!has_later_driver(situation, branch) || codename.empty()) return names;
  for (const auto& name : PackageManager(situation).names_for(Purpose::own_driver_parts)) names.push_back(name);
  constexpr int first_with_gpucomp = 545;
  if (branch >= first_with_gpucomp) names.emplace_back("libnvidia-gpucomp");
  Strings arguments{"--allow-downgrades"};
  for (const auto& name : names) arguments.push_back(strf("{}/{}", name, codename));
  for (const auto& part : installed_parts(situation)) {
    if (part.branch > branch && !has(names, part.name)) arguments.push_back(part.name + "-");
  }
  return arguments;
}

}  // namespace gpuready
