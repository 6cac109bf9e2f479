#include "transcript/mojibake.hpp"

#include <algorithm>
#include <array>

#include "base/encoding.hpp"
#include "base/list.hpp"
#include "host/windows/code_page.hpp"

namespace gpuready {
namespace {

struct Reading {
  /// The page that the bytes were wrongly decoded with; 0 if they have not been decoded.
  int misread_as;
  int page;
};

constexpr std::array<Reading, 6> of_raw_bytes{{{0, 1252}, {0, 936}, {0, 932}, {0, 950}, {0, 949}, {0, utf8_page}}};
constexpr std::array<Reading, 7> of_text{
    {{1252, utf8_page}, {936, utf8_page}, {932, utf8_page}, {437, utf8_page}, {1252, 936}, {1252, 932}, {437, 936}}};

std::string read_as(Reading reading, std::string_view line) {
  std::string bytes = reading.misread_as == 0 ? std::string(line) : to_code_page(reading.misread_as, line);
  return reading.page == utf8_page ? bytes : from_code_page(reading.page, bytes);
}

template <typename Take>
void for_each_pair(std::string_view text, Take take) {
  const auto starts_wide = [&](std::size_t at) { return text[at] >= '\xE3' && text[at] <= '\xED'; };
  for (std::size_t at = 0; at + 6 <= text.size(); ++at) {
    if (starts_wide(at) && starts_wide(at + 3)) take(std::string(text.substr(at, 6)));
  }
}

/// Page 850, the console's in Western Europe, keeps its accented letters where page 1252 has punctuation.
bool is_console_western(std::string_view line) {
  const auto count = [&](unsigned low, unsigned high) {
    return std::count_if(line.begin(), line.end(), [&](unsigned char c) { return c >= low && c <= high; });
  };
  return count(0x81, 0x84) + count(0x94, 0x94) + count(0xA0, 0xA5) > count(0xC0, 0xFF) + count(0x93, 0x93);
}

}  // namespace

MojibakeRepair::MojibakeRepair(const Strings& known_messages) {
  for (const auto& message : known_messages) {
    for_each_pair(message, [&](std::string pair) { pairs_.insert(std::move(pair)); });
    if (all_of(message, [](unsigned char c) { return c >= 0x80 || c == ' '; })) phrases_.push_back(message);
  }
}

int MojibakeRepair::likeness(std::string_view text) const {
  int count = 0;
  for_each_pair(text, [&](const std::string& pair) { count += pairs_.contains(pair) ? 1 : 0; });
  return count;
}

void MojibakeRepair::complete_phrase() {
  for (const auto& phrase : phrases_) {
    int pairs = 0;
    int present = 0;
    for_each_pair(phrase, [&](const std::string& pair) {
      ++pairs;
      present += contains(result_, pair) ? 1 : 0;
    });
    if (present >= 3 && present < pairs && present * 2 >= pairs)
      return static_cast<void>(result_.append(" (" + phrase + ")"));
  }
}

std::string_view MojibakeRepair::operator()(std::string_view line) {
  const bool decoded = is_utf8(line);
  if (bytes_to_try_ < line.size()) return decoded ? line : result_ = from_code_page(last_page_, line);
  bytes_to_try_ -= line.size();
  int best = decoded ? likeness(line) : 0;
  result_ = decoded ? std::string(line)
                    : from_code_page(last_page_ == 1252 && is_console_western(line) ? 850 : last_page_, line);
  const auto attempt = [&](Reading reading) {
    std::string text = read_as(reading, line);
    const int score = likeness(text);
    // UTF-8 that was read as Western text turns back into valid UTF-8, which real Western text does not.
    const bool restored = best == 0 && (reading.misread_as == 1252 || reading.misread_as == 437) &&
                          reading.page == utf8_page && is_utf8(text) &&
                          std::count(text.begin(), text.end(), '?') == std::count(line.begin(), line.end(), '?');
    if (score <= best && !restored) return;
    best = score;
    result_ = std::move(text);
    if (!decoded && reading.page != utf8_page) last_page_ = reading.page;
  };
  if (decoded) {
    std::for_each(of_text.begin(), of_text.end(), attempt);
  } else {
    std::for_each(of_raw_bytes.begin(), of_raw_bytes.end(), attempt);
  }
  if (best > 0 && result_ != line) complete_phrase();
  return result_;
}

}  // namespace gpuready
