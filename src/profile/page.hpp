#pragma once

#include <map>

#include "table/table.hpp"

namespace gpuready {

/// The files of page/, compiled in.
std::map<std::string, std::string> embedded_page();

/// The longest of `texts` are cut, until all fit in `bytes`.
Strings cut_to_fit(Strings texts, std::size_t bytes);

/// The whole page. `facts` has all that its scripts read, but for the tables.
std::string report_page(const Json& facts, std::vector<Table> tables);

}  // namespace gpuready
