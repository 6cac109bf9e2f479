#include "compile/resources.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/pattern.hpp"

namespace gpuready {
namespace {

int number_before(const std::string& line, const char* what) {
  const std::string_view start = trim(before(line, what));
  return contains(line, what) ? leading_number(start.substr(start.rfind(' ') + 1)).value_or(0) : 0;
}

KernelNeeds needs_in(const std::string& line, ComputeCapability target) {
  KernelNeeds needs{number_before(line, " registers"), number_before(line, " bytes smem")};
  // From Hopper on, the linker counts the KiB that the driver reserves.
  if (line.starts_with("nvlink") && target.number >= 90 && needs.shared >= 1024) needs.shared -= 1024;
  return needs;
}

constexpr std::string_view bounds_mark = "launch bounds: ";

/// Applies one line of launch_bounds_in(). Lines come oldest architecture first, so the latest that a target runs wins.
void set_bound(CompilerOutput& output, const Strings& bound) {
  for (auto& kernel : output.kernels) {
    if (bound.size() == 3 && kernel.name == bound[0] && kernel.target.number >= leading_number(bound[1]))
      kernel.most_threads = leading_number(bound[2]);
  }
}

}  // namespace

std::string launch_bounds_in(std::string_view ptx) {
  static const Pattern target(R"((?m)^\.target sm_(\d+))");
  static const Pattern bounded(R"(\.entry ([^\s(]+)\([^)]*\)[^{;]*?\.maxntid (\d+))");
  const auto sm = target.first(ptx);
  std::string text;
  for (const auto& match : sm ? bounded.all(ptx, 100'000) : std::vector<Match>())
    text += strf("\n{}{} {} {}", bounds_mark, match.groups[0], sm->groups[0], match.groups[1]);
  return text;
}

CompilerOutput read_compiler_output(std::string_view text, bool keeps_all) {
  static const Pattern entry(R"(Compiling entry function '([^']+)' for 'sm_(\d+))");
  static const Pattern linked(R"(^nvlink info\s*: Function properties for '([^']+)'(?:.*sm_(\d+))?)");
  static const Pattern own(R"(^(?:ptxas|nvlink) info\s*:|^\s*\d+ bytes stack frame)");
  CompilerOutput output;
  KernelResources* kernel = nullptr;
  bool is_kernel = false;
  for (const auto& line : lines(text)) {
    if (line.starts_with(bounds_mark)) {
      set_bound(output, words(after(line, bounds_mark)));
      continue;
    }
    if (keeps_all || !own.in(line)) output.messages.push_back(line);
    if (!own.in(line)) continue;
    if (const auto found = entry.first(line)) {
      kernel = &output.kernels.emplace_back(
          KernelResources{found->groups[0], {leading_number(found->groups[1]).value_or(0)}});
    } else if (const auto again = linked.first(line)) {
      // With separate compilation only the linker knows what the called functions take.
      kernel = first_where(output.kernels, [&](const KernelResources& one) {
        return one.name == again->groups[0] &&
               one.target.number == leading_number(again->groups[1]).value_or(one.target.number);
      });
    } else if (contains(line, "Function properties for ")) {
      is_kernel = kernel != nullptr && trim(after(line, " for ")) == kernel->name;
    } else if (kernel != nullptr && is_kernel && contains(line, "stack frame")) {
      kernel->stack = number_before(line, " bytes stack frame");
      kernel->spill_stores = number_before(line, " bytes spill stores");
      kernel->spill_loads = number_before(line, " bytes spill loads");
    } else if (kernel != nullptr && contains(line, " registers")) {
      kernel->needs = needs_in(line, kernel->target);
    }
  }
  return output;
}

}  // namespace gpuready
