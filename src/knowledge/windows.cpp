#include "knowledge/windows.hpp"

#include "base/format.hpp"
#include "base/requirement.hpp"
#include "msg/knowledge.hpp"

namespace gpuready {

int msvc_number(const Version& toolset) {
  return toolset.major_part() < 14 ? (toolset.major_part() + 6) * 100
                                   : (toolset.major_part() + 5) * 100 + toolset.minor_part();
}

std::optional<Version> nvidia_driver_number(const Version& windows_version) {
  if (windows_version.size() != 4 || windows_version.part(2) / 10 != 1 || windows_version.part(3) > 9999)
    return std::nullopt;
  const int digits = windows_version.part(2) % 10 * 10000 + windows_version.part(3);
  return Version::parse(strf("{}.{:02}", digits / 100, digits % 100));
}

std::optional<MsvcRange> WindowsTable::msvc_for(const Version& cuda) const {
  const auto* row = first_where(msvc, [&](const MsvcRange& range) { return satisfies(cuda.first(2), range.cuda); });
  return row == nullptr ? std::nullopt : std::optional(*row);
}

const ToolsetInfo& WindowsTable::toolset(const Version& version) const {
  const ToolsetInfo* found = toolsets.data();
  for (const auto& info : toolsets) {
    if (info.from <= version) found = &info;
  }
  return *found;
}

DeviceProblem WindowsTable::problem(int code) const {
  const auto* known = first_where(problems, [&](const DeviceProblem& entry) { return entry.code == code; });
  return known == nullptr ? DeviceProblem{code, "gpu.lost", msg::device_does_not_work()} : *known;
}

std::string WindowsTable::cause_of_wsl_error(std::string_view text) const {
  const auto occurs = [plain = lower(text)](const std::string& code) { return contains(plain, lower(code)); };
  const auto* known = first_where(wsl_errors, [&](const WslError& error) { return any_of(error.codes, occurs); });
  return known == nullptr ? "" : known->cause;
}

}  // namespace gpuready
