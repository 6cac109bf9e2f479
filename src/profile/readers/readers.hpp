// A reader for each format. Each throws an Error that says what is wrong with the file.
#pragma once

#include "knowledge/knowledge.hpp"
#include "profile/readers/database.hpp"
#include "profile/readers/text_stream.hpp"
#include "profile/recording.hpp"

namespace gpuready {

Recording read_nsys(const Database& database, const Listener& listener);
Recording read_nvprof(const Knowledge& knowledge, const Database& database, const Listener& listener);
/// These three return nothing if the text is in another format.
std::optional<Recording> read_kineto(TextStream& text, const Listener& listener);
std::optional<Recording> read_ncu(const Knowledge& knowledge, TextStream& text, const Listener& listener);
std::optional<Recording> read_nvprof(TextStream& text, const Listener& listener);

// Nsight Systems and nvprof both store CUPTI's records, under its names. Only the first numbers pageable memory 0.

/// Passes on the kernels of `table`. `name_of` takes what the column `name` holds.
void read_kernels(const Database& database, const std::string& table, const std::string& name,
                  const std::function<std::uint32_t(std::int64_t)>& name_of, const Listener& listener);
void read_copies(const Database& database, std::int64_t pageable, Names& names, const Listener& listener);

}  // namespace gpuready
