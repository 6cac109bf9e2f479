#pragma once

#include <string>
#include <string_view>

// Windows code pages, through the system's own tables. What cannot be converted becomes a question mark.
namespace gpuready {

inline constexpr int utf8_page = 65001;

std::string from_code_page(int page, std::string_view bytes);
std::string to_code_page(int page, std::string_view text);

}  // namespace gpuready
