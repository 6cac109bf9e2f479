#pragma once

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

namespace gpuready {

template <typename Range, typename Value>
bool has(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

template <typename Range, typename Test>
bool any_of(const Range& range, Test test) {
  return std::any_of(std::begin(range), std::end(range), test);
}

template <typename Range, typename Test>
bool all_of(const Range& range, Test test) {
  return std::all_of(std::begin(range), std::end(range), test);
}

/// Returns the first element that passes `test`, or null.
template <typename Range, typename Test>
auto* first_where(Range& range, Test test) {
  const auto found = std::find_if(std::begin(range), std::end(range), test);
  return found == std::end(range) ? nullptr : &*found;
}

template <typename T>
void append(std::vector<T>& list, std::vector<T> more) {
  list.insert(list.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

template <typename T>
std::vector<T> reversed(std::vector<T> list) {
  std::reverse(list.begin(), list.end());
  return list;
}

template <typename T, typename Value>
void add_once(std::vector<T>& list, Value&& value) {
  if (!has(list, value)) list.emplace_back(std::forward<Value>(value));
}

/// Returns the words of `first`, followed by those of `second`.
inline std::vector<std::string> concat(std::vector<std::string> first, const std::vector<std::string>& second) {
  append(first, second);
  return first;
}

}  // namespace gpuready
