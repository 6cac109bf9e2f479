#pragma once

#include <tuple>
#include <variant>

#include "changes/kind.hpp"

// A struct's fields as words, in their order: the form in which changes go to a worker, and records are stored.
namespace gpuready {

template <typename Field, typename... Tags>
Strings field_words(const Field& field, const Tags&... tags) {
  if constexpr (std::is_same_v<Field, bool>) {
    const Flag flag = std::get<Flag>(std::tuple(tags...));
    return {field ? flag.yes : flag.no};
  } else if constexpr (std::is_enum_v<Field>) {
    return {spelling_of(field)};
  } else if constexpr (std::is_same_v<Field, Message>) {
    return {field.english()};
  } else {
    return Strings{field};
  }
}

/// Returns `words`, followed by the fields of `value`.
template <HasFields T>
Strings to_words(const T& value, Strings words = {}) {
  for_each_field(value, [&](const char* /*name*/, const auto& field, const auto&... tags) {
    for (auto& word : field_words(field, tags...)) words.push_back(std::move(word));
  });
  return words;
}

/// Reads the words from `at` on. Returns nothing if there are too few or too many, or if one is no spelling of its
/// field. An enum that has an empty spelling may be left out at the end.
template <HasFields T>
std::optional<T> parse_words(const Strings& words, std::size_t at = 0) {
  T value;
  bool fits = true;
  for_each_field(value, [&]<typename Field>(const char* /*name*/, Field& field, const auto&... tags) {
    if constexpr (std::is_same_v<Field, Strings>) {
      while (at < words.size()) field.push_back(words[at++]);
    } else if constexpr (std::is_enum_v<Field>) {
      const auto parsed = parse_spelling<Field>(at < words.size() ? words[at++] : "");
      fits = fits && parsed.has_value();
      field = parsed.value_or(Field());
    } else if (at == words.size()) {
      fits = false;
    } else if constexpr (std::is_same_v<Field, bool>) {
      field = field_words(true, tags...).front() == words[at];
      fits = field_words(field, tags...).front() == words[at++] && fits;
    } else if constexpr (std::is_same_v<Field, Message>) {
      field = verbatim(words[at++]);
    } else {
      field = words[at++];
    }
  });
  return fits && at == words.size() ? std::optional(std::move(value)) : std::nullopt;
}

/// Calls `visit` with a default value of each kind in a variant.
template <typename... Kind, typename Visit>
void for_each_kind(std::type_identity<std::variant<Kind...>> /*variant*/, Visit visit) {
  (visit(Kind()), ...);
}

}  // namespace gpuready
