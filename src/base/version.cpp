#include "base/version.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuready {

Version::Version(std::initializer_list<int> parts) {
  for (const int number : parts) {
    parts_.at(size_++) = number;
    text_.append(text_.empty() ? "" : ".").append(std::to_string(number));
  }
}

std::optional<Version> Version::parse(std::string_view text) {
  auto version = parse_prefix(text);
  return version && version->text_ == trim(text) ? version : std::nullopt;
}

std::optional<Version> Version::parse_prefix(std::string_view text) {
  text = trim(text);
  Version version;
  std::size_t end = 0;
  for (std::size_t at = 0; at < text.size() && is_digit(text[at]) && version.size() < version.parts_.size();
       at = end + 1) {
    const auto number = leading_number(text.substr(at));
    if (!number) return std::nullopt;
    version.parts_.at(version.size_++) = *number;
    end = std::min(text.find_first_not_of("0123456789", at), text.size());
    if (end == text.size() || text[end] != '.') break;
  }
  if (version.size_ == 0) return std::nullopt;
  version.text_ = text.substr(0, end);
  return version;
}

Version Version::first(std::size_t count) const {
  Version shorter = *this;
  while (shorter.size_ > count) {
    shorter.parts_.at(--shorter.size_) = 0;
    shorter.text_.resize(shorter.size_ == 0 ? 0 : shorter.text_.rfind('.'));
  }
  return shorter;
}

std::strong_ordering Version::compare(const Version& other, std::size_t count) const {
  for (std::size_t i = 0; i < std::min(count, std::max(size_, other.size_)); ++i) {
    if (part(i) != other.part(i)) return part(i) <=> other.part(i);
  }
  return std::strong_ordering::equal;
}

}  // namespace gpuready
