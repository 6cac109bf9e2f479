#pragma once

#include "table/table.hpp"

namespace gpuready {

/// How the user wants tables arranged.
struct View {
  /// A column, with :asc or :desc if numbers are not to fall and texts to rise.
  std::string sort;
  /// Rows stay if a text of theirs holds one of these, as it is or as a regular expression, in any case.
  Strings filters;
  /// Each is a list of columns, or else a filter for the rows to leave out.
  Strings hidden;
  Strings columns;
  /// 0 for every row.
  std::size_t top = 0;
};

/// Who reads a table. That settles which columns appear unasked.
enum class Reader { person, spreadsheet, program };

/// A column need not be in every table. Throws Error for one that is in none.
void arrange(std::vector<Table>& tables, const View& view, Reader reader);

/// Whether a person is shown it unasked.
bool shows_unasked(const Column& column);

}  // namespace gpuready
