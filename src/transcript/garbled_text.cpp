#include "transcript/garbled_text.hpp"

#include <uchardet/uchardet.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <set>

#include "base/encoding.hpp"
#include "base/pattern.hpp"

namespace gpuready {
namespace {

/// Returns the Windows code page that uchardet takes the bytes for; nothing if it cannot tell.
std::optional<std::string> detect_code_page(std::string_view bytes) {
  static const std::map<std::string_view, const char*> pages{
      {"GB18030", "CP936"}, {"BIG5", "CP950"},          {"SHIFT_JIS", "CP932"}, {"UHC", "CP949"},
      {"EUC-KR", "CP949"},  {"WINDOWS-1251", "CP1251"}, {"IBM866", "CP866"}};
  const std::unique_ptr<uchardet, void (*)(uchardet_t)> detector(uchardet_new(), uchardet_delete);
  uchardet_handle_data(detector.get(), bytes.data(), bytes.size());
  uchardet_data_end(detector.get());
  const std::string_view name = uchardet_get_charset(detector.get());
  if (name.empty()) return std::nullopt;
  // One line is too little to tell the Latin pages apart.
  return pages.contains(name) ? pages.at(name) : "CP1252";
}

/// Returns the length of the garbled form at the start of `text`, if it stands there.
std::optional<std::size_t> match_form(std::string_view form, std::string_view text) {
  const auto intact = before(form, replacement_character);
  if (!text.starts_with(intact)) return std::nullopt;
  if (intact.size() == form.size()) return form.size();
  text.remove_prefix(intact.size());
  // A lost character has become a question mark, or any character beyond ASCII, or nothing.
  const std::size_t lost = text.empty() || text[0] == '?' ? 1 : std::countl_one(static_cast<unsigned char>(text[0]));
  for (const std::size_t skipped : {std::min(lost, text.size()), std::size_t{0}}) {
    if (const auto rest = match_form(after(form, replacement_character), text.substr(skipped)))
      return intact.size() + skipped + *rest;
  }
  return std::nullopt;
}

}  // namespace

void GarbledText::add_forms(const std::string& phrase) {
  std::set<std::string> forms;
  for (const char* page : {"CP1252", encoding::latin1, "CP437"}) forms.insert(convert_encoding(phrase, page));
  // These forms of a single character could be ordinary text.
  for (const std::string& page : phrase.size() < 6 ? Strings() : Strings{"CP936", "CP932", "CP950", "CP949"}) {
    const std::string bytes = convert_encoding(phrase, encoding::utf8, page);
    if (!contains(bytes, "?")) forms.insert({convert_encoding(bytes, "CP1252"), convert_encoding(bytes, "CP437")});
    // The character before the phrase may have taken its first byte.
    for (std::size_t start = 0; start < 2 && (page == "CP936" || page == "CP932"); ++start) {
      // Only some decoders have a euro sign in these pages.
      forms.insert(replace_all(convert_encoding(phrase.substr(start), page), "€", replacement_character));
      if (page != "CP936") continue;
      // Windows loses both bytes of an unassigned pair, where other decoders go on from the second.
      std::string in_pairs;
      for (std::size_t at = start; at < phrase.size(); at += 2) {
        const std::string pair = convert_encoding(phrase.substr(at, 2), page);
        in_pairs += contains(pair, replacement_character) ? replacement_character : pair;
      }
      forms.insert(in_pairs);
    }
  }
  for (std::string_view form : forms) {
    while (form.starts_with(replacement_character)) form.remove_prefix(replacement_character.size());
    if (form != phrase && replace_all(form, replacement_character, "").size() > phrase.size() * 2 / 3 + 1)
      forms_.emplace(form.substr(0, 2), Form{std::string(form), phrase});
  }
}

std::string GarbledText::restore_phrases(std::string_view line) const {
  std::string restored;
  while (!line.empty()) {
    std::size_t longest = 0;
    std::string_view replacement = line.substr(0, 1);
    for (auto [form, end] = forms_.equal_range(line.substr(0, 2)); form != end; ++form) {
      const std::size_t length = match_form(form->second.garbled, line).value_or(0);
      if (length > longest) replacement = form->second.phrase;
      longest = std::max(longest, length);
    }
    restored += replacement;
    line.remove_prefix(std::max<std::size_t>(longest, 1));
  }
  return restored;
}

std::string_view GarbledText::repair(std::string_view line) {
  const bool examine = line.size() <= bytes_to_examine_;
  if (!is_utf8(line)) {
    if (examine) code_page_ = detect_code_page(line).value_or(code_page_);
    line = result_ = convert_encoding(line, code_page_);
  }
  if (!examine) return line;
  bytes_to_examine_ -= std::min(line.size(), bytes_to_examine_);
  if (forms_.empty()) {
    // Patterns spell accented letters and punctuation as wildcards, which their garbled forms would not fit.
    std::set<std::string> phrases;
    const std::string text = join(patterns_, " ") + " ä ö ü ß á é í ó ú ñ ‘ ’ “ ” „ … ： │ \u00A0";
    for (const auto& match : Pattern(R"(([\x80-\xFF]+))").all(text, text.size())) phrases.insert(match.groups[0]);
    for (const auto& phrase : phrases) add_forms(phrase);
  }
  return result_ = restore_phrases(line);
}

}  // namespace gpuready
