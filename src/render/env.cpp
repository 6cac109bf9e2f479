#include "commands/env.hpp"

#include "json/stored.hpp"
#include "render/parts.hpp"

namespace gpuready {

void write_text(TextWriter& out, const EnvResult& result) {
  // Invoke-Expression refuses an empty text.
  out.append(result.script.empty() && result.shell == Shell::powershell ? "\n" : result.script);
}

Json json_of(const EnvResult& result) {
  return report_json({{"variables", to_json(result.changes)}, {"script", result.script}});
}

}  // namespace gpuready
