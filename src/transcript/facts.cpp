#include "transcript/facts.hpp"

#include "base/list.hpp"
#include "msg/transcript.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_matches = 1024;

Pattern loose(std::string_view pattern) { return Pattern("(?m)" + replace_all(pattern, " ", R"(\s*)")); }

}  // namespace

std::vector<Strings> FactReader::all(const char* source, std::string_view pattern) {
  std::vector<Strings> found;
  for (auto& match : loose(pattern).all(text, most_matches)) found.push_back(std::move(match.groups));
  if (!found.empty()) add_once(sources, source);
  return found;
}

Strings FactReader::first(const char* source, std::string_view pattern) {
  const auto match = loose(pattern).first(text);
  if (!match) return {};
  add_once(sources, source);
  return match->groups;
}

std::optional<Version> FactReader::version(const char* source, std::string_view pattern) {
  const auto found = all(source, pattern);
  return found.empty() ? std::nullopt : Version::parse_prefix(found.back().front());
}

bool FactReader::says(std::string_view pattern) const { return loose(pattern).in(text); }

Message describe_source(const std::string& source) {
  if (source == fact_source::log) return msg::source_log();
  if (source == fact_source::environment) return msg::source_environment();
  if (source == fact_source::banner) return msg::source_banner();
  if (source == fact_source::package_list) return msg::source_package_list();
  return source == fact_source::snapshot ? msg::source_snapshot() : verbatim(source);
}

Transcript read_facts(const Knowledge& knowledge, std::string_view text, Origin origin) {
  Transcript transcript{.machine = {.all_libraries_seen = false, .from_text = true}};
  FactReader reader{knowledge, text, transcript.machine, transcript.sources};
  read_system(reader, origin);
  read_gpus(reader);
  read_driver(reader);
  read_toolkit(reader);
  read_python(reader);
  const Pattern home(R"((?:^|[\s"'=:(])(/home/[\w.-]+|/Users/[\w.-]+|[A-Za-z]:\\Users\\[^\\\n]+)[/\\])");
  for (const auto& match : home.all(text, most_matches))
    add_once(transcript.homes, replace_all(match.groups[0], "\\", "/"));
  return transcript;
}

}  // namespace gpuready
