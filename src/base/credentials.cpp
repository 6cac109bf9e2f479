#include "base/credentials.hpp"

#include "base/format.hpp"
#include "base/pattern.hpp"
#include "base/text.hpp"

namespace gpuready {

std::string without_credentials(std::string_view text) {
  if (!contains(text, "://")) return std::string(text);
  // Over HTTP a lone user name is often a token. Over SSH it is only a name.
  static const Pattern login(R"((?i)(https?://)([^/\s"]+)(@)|(://[^/\s":]+:)([^/\s"]+)(@))");
  static const Pattern url(R"(://[^\s"]+)");
  static const Pattern parameter(strf(R"((?i)({})([^&#/'\\]+)())", before_url_token));
  static const Pattern variable(R"(^(?:[^:]*:)?\$\{\w+\}$|^\$\{\w+\}:(?:x-oauth-basic)?$)");
  const auto hide = [](const Match& match) {
    const std::size_t first = match.groups[0].empty() ? 3 : 0;
    const std::string& secret = match.groups[first + 1];
    return match.groups[first] + (variable.in(secret) ? secret : hidden_credential) + match.groups[first + 2];
  };
  const std::string rest = login.replace(text, hide);
  return url.replace(rest, [&](const Match& match) {
    return parameter.replace(std::string_view(rest).substr(match.start, match.end - match.start), hide);
  });
}

Message without_credentials(const Message& message) {
  return map_verbatim(message, [](const std::string& text) { return without_credentials(text); });
}

Message map_verbatim(const Message& message, const std::function<std::string(const std::string&)>& change) {
  if (message.empty()) return message;
  auto arguments = message.arguments();
  for (auto& argument : arguments) argument.value = map_verbatim(argument.value, change);
  return {message.id(), message.id().empty() ? change(message.pattern()) : message.pattern(), std::move(arguments)};
}

bool has_credentials(std::string_view text) { return without_credentials(text) != text; }

}  // namespace gpuready
