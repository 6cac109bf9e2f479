#pragma once

#include "knowledge/causes.hpp"
#include "transcript/matcher.hpp"

// From the patterns that matched to the signs that they make up.
namespace gpuready {

/// Returns every pattern of the tables.
Strings all_patterns(const CauseTable& table);

/// Whether a pattern, or a mark written "@name", occurred.
bool occurred(const CauseTable& table, const Matcher& matcher, const std::string& condition);

std::vector<Symptom> find_symptoms(const CauseTable& table, const Matcher& matcher);

}  // namespace gpuready
