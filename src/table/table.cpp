#include "table/table.hpp"

#include <array>
#include <cmath>

#include "base/format.hpp"
#include "base/list.hpp"

namespace gpuready {

bool Table::is_filled(std::size_t column) const {
  return any_of(rows, [&](const TableRow& row) { return !is_empty(row[column]); });
}

void Table::keep_rows(std::size_t count) {
  if (rows.size() <= count) return;
  rows_left_out += rows.size() - count;
  rows.resize(count);
}

void Table::keep_columns(const std::vector<std::size_t>& indexes) {
  const auto pick = [&](auto& items) {
    auto all = std::exchange(items, {});
    items.reserve(indexes.size());
    for (const std::size_t at : indexes) items.push_back(std::move(all[at]));
  };
  pick(columns);
  for (auto& row : rows) pick(row);
}

std::optional<double> number_in(const Cell& cell) {
  if (const auto* whole = std::get_if<std::int64_t>(&cell)) return static_cast<double>(*whole);
  if (const auto* value = std::get_if<double>(&cell)) return *value;
  return std::nullopt;
}

const std::string* text_in(const Cell& cell) {
  const auto* label = std::get_if<Label>(&cell);
  return label != nullptr ? label->value.get() : std::get_if<std::string>(&cell);
}

std::string format_time(double nanoseconds) {
  constexpr std::array units{"ns", "us", "ms", "s"};
  std::size_t unit = 0;
  double value = nanoseconds;
  for (; unit + 1 < units.size() && std::abs(value) >= 999.5; ++unit) value /= 1000;
  const int decimals = std::abs(value) >= 9.995 ? 1 : 2;
  return strf("{:.{}f} {}", value, unit == 0 || std::abs(value) >= 99.95 ? 0 : decimals, units.at(unit));
}

}  // namespace gpuready
