#include "config/container/daemon.hpp"

#include "base/list.hpp"
#include "config/shape.hpp"
#include "msg/config.hpp"

namespace gpuready {
namespace {

/// Adds the faults that dockerd finds beyond the shape. It checks the default runtime only when it really starts.
void check_values(const Node& top, DaemonConfig& config) {
  const auto fail = [&](const Node& node, Message message) {
    config.faults.push_back({{config.file, node.line}, std::move(message)});
  };
  for (const char* key : {"mtu", "max-concurrent-downloads", "max-concurrent-uploads", "max-download-attempts"}) {
    if (top[key].value.starts_with('-')) fail(top[key], msg::daemon_negative(key));
  }
  if (const Node& reserved = top["runtimes"]["runc"]) fail(reserved, msg::daemon_runc_reserved());
  const std::string& chosen = config.default_runtime;
  if (!chosen.empty() && chosen != "runc" && !contains(chosen, ".") && !has(config.runtimes, chosen))
    fail(top["default-runtime"], msg::daemon_default_undefined(chosen));
}

}  // namespace

DaemonConfig read_daemon_json(const FormatTable& formats, const std::string& file, std::string_view text,
                              const std::function<bool(const std::string&)>& engine_knows) {
  DaemonConfig config{.file = file, .mentions_nvidia = contains(text, "nvidia")};
  try {
    const Node top = trim(text).empty() ? Node{Node::Kind::map} : parse_json(text);
    for (const auto& runtime : top["runtimes"].items) config.runtimes.push_back(runtime.key);
    config.default_runtime = top["default-runtime"].value;
    config.nvidia_program = top["runtimes"]["nvidia"]["path"].value;
    if (const Node& cdi = top["features"]["cdi"]) config.cdi = cdi.is_true();
    // dockerd checks the keys inside a mapping, and not the mapping's own.
    const auto allows = [&](const std::string& key) {
      return (top[key].kind == Node::Kind::map && top[key].items.empty()) || engine_knows(key);
    };
    config.faults = check_shape(formats, top, "daemon", {.file = file, .null_is_absent = true, .allows = allows});
    check_values(top, config);
  } catch (const SyntaxError& error) {
    const Strings rows = split(text, "\n");
    const auto row = trim(rows.at(std::min<std::size_t>(error.line, rows.size()) - 1));
    const bool comment = row.starts_with('#') || row.starts_with('/') || contains(row, " // ") || contains(row, " # ");
    config.faults = {{{file, error.line}, comment ? msg::daemon_comment() : error.message()}};
  }
  config.faults.resize(std::min<std::size_t>(config.faults.size(), 100));
  config.runtimes.resize(std::min<std::size_t>(config.runtimes.size(), 100));
  return config;
}

}  // namespace gpuready
