#include "probe/toolkit/headers.hpp"

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuready {
namespace {

/// The highest value of `macro` that a condition such as "#if __GNUC__ > 13" lets through.
std::optional<int> highest_allowed(const std::string& condition, const std::string& macro) {
  const std::string tight = join(words(condition), "");
  if (const auto first_refused = leading_number(after(tight, macro + ">="))) return *first_refused - 1;
  return leading_number(after(tight, macro + ">"));
}

}  // namespace

CompilerLimits read_compiler_limits(std::string_view host_config) {
  CompilerLimits limits;
  std::string condition;
  for (const auto& line : lines(replace_all(host_config, "\\\n", " "))) {
    const auto directive = trim(line, " \t#");
    if (!trim(line).starts_with('#')) continue;
    if (directive.starts_with("if") || directive.starts_with("elif")) condition = directive;
    if (!directive.starts_with("error")) continue;
    // Other vendors' compilers are tested with the same macros, under messages of their own.
    if (contains(directive, "unsupported GNU version")) limits.newest_gcc = highest_allowed(condition, "__GNUC__");
    if (contains(directive, "unsupported clang version"))
      limits.newest_clang = highest_allowed(condition, "__clang_major__");
    if (!contains(directive, "unsupported Microsoft Visual Studio version")) continue;
    limits.oldest_msvc = leading_number(after(join(words(condition), ""), "_MSC_VER<"));
    limits.newest_msvc = highest_allowed(condition, "_MSC_VER");
  }
  return limits;
}

std::optional<bool> declared_noexcept(std::string_view math_functions, std::string_view function) {
  const auto rest = after(math_functions, strf(" {}(double x)", function));
  if (rest.empty()) return std::nullopt;
  return !trim(before(rest, ";")).empty();
}

}  // namespace gpuready
