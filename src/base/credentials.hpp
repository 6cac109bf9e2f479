#pragma once

#include <functional>

#include "base/message.hpp"

// Hides passwords and tokens in URLs. A ${VARIABLE} in their place is no secret, and stays.
namespace gpuready {

inline constexpr const char* hidden_credential = "****";
/// A regular expression, without groups, for what comes before a token in a URL: a query parameter with a telling name,
/// or conda's /t/. Use it with (?i).
inline constexpr std::string_view before_url_token =
    R"([?&][\w-]*(?:token|key|secret|pass|auth|sig|credential)[\w-]*=|://[^/\s]+/t/)";

/// Returns `text` with each credential replaced by `hidden_credential`. JSON stays valid.
std::string without_credentials(std::string_view text);
Message without_credentials(const Message& message);
bool has_credentials(std::string_view text);

/// Returns `message` with `change` applied to every piece of verbatim text in it, at any depth.
Message map_verbatim(const Message& message, const std::function<std::string(const std::string&)>& change);

}  // namespace gpuready
