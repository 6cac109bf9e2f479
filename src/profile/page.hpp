#pragma once

#include <map>

#include "json/json.hpp"
#include "messages/catalogue.hpp"
#include "table/table.hpp"

namespace gpuready {

/// The files of page/, compiled in.
std::map<std::string, std::string> embedded_page();

/// Cuts the longest of `texts` until all fit in `bytes`.
Strings cut_to_fit(Strings texts, std::size_t bytes);

/// Returns the whole web page, worded by `catalogue`. `facts` holds what page/data.js lists, except the tables.
std::string report_page(const Catalogue& catalogue, const Json& facts, std::vector<Table> tables);

}  // namespace gpuready
