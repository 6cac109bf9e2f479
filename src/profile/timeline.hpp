#pragma once

#include "json/json.hpp"
#include "profile/summary.hpp"

namespace gpuready {

inline constexpr std::int64_t most_events_in_detail = 100'000;

/// Reads the source again, and returns the lanes of the page's timeline. Above `most_events_in_detail` they hold bins
/// of time in place of events. Returns null if there is nothing to draw.
Json timeline_json(const ProfileSource& source, const Selection& selection, const Summary& summary);

}  // namespace gpuready
