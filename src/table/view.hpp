#pragma once

#include "table/table.hpp"

namespace gpuready {

/// How the user wants tables arranged.
struct View {
  /// A column, optionally with :asc or :desc. By default numbers descend and texts ascend.
  std::string sort;
  /// A row stays if its name holds one of these, as plain text or as a regular expression, in any case.
  Strings filters;
  /// Each is a list of columns, or else a filter for the rows to leave out.
  Strings hidden;
  Strings columns;
  /// 0 for every row.
  std::size_t top = 0;
};

/// Who reads a table. That settles which columns appear by default.
enum class Reader { person, spreadsheet, program };

/// Filters, sorts and cuts each table. A column need not be in every table. Throws Error for one that is in none.
void arrange(std::vector<Table>& tables, const View& view, Reader reader);

}  // namespace gpuready
