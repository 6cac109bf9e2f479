#include "profile/readers/text_stream.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/pattern.hpp"
#include "msg/profile.hpp"

namespace gpuready {

std::string TextStream::next() {
  for (std::string bytes; !(bytes = bytes_.next()).empty();) {
    if (std::string text = decoder_.feed(bytes); !text.empty()) return text;
  }
  return decoder_.finish();
}

std::optional<Line> TextStream::line() {
  bool unended = false;
  std::size_t end = text_.find('\n', at_);
  while (end == std::string::npos) {
    text_.erase(0, std::exchange(at_, 0));
    if (text_.size() > longest_line)
      throw Error(msg::line_too_long({.limit = format_size(longest_line), .line = number_ + 1}));
    const std::size_t known = text_.size();
    std::string more = next();
    // Excel for Mac ends lines with a carriage return alone.
    if (number_ == 0 && known == 0) ends_with_return_ = !contains(more, "\n") && contains(more, "\r");
    if (ends_with_return_) std::replace(more.begin(), more.end(), '\r', '\n');
    text_ += more;
    if (text_.empty()) return std::nullopt;
    unended = text_.size() == known;
    if (unended) text_ += '\n';
    end = text_.find('\n', known);
  }
  std::string_view line = std::string_view(text_).substr(at_, end - at_);
  at_ = end + 1;
  line = line.substr(0, line.find_last_not_of('\r') + 1);
  line.remove_prefix(line.rfind('\r') + 1);
  static const Pattern colour(R"(\x1b\[[0-9;?]*[A-Za-z])");
  return Line{contains(line, "\x1b") ? colour.replace(line, [](const Match&) { return ""; }) : std::string(line),
              ++number_, unended};
}

}  // namespace gpuready
