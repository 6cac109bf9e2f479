// The database that nvprof -o writes.
#include "base/format.hpp"
#include "profile/readers/readers.hpp"

namespace gpuready {
namespace {

void read_calls(const Database& database, const std::string& api, const Strings& known, Names& names,
                const Listener& listener) {
  database.each("CUPTI_ACTIVITY_KIND_" + api, "start end cbid threadId? correlationId?", [&](Database::Values row) {
    const std::int64_t number = row[2];
    const std::uint32_t name = names.add(
        number > 0 && number <= std::ssize(known) ? known[number - 1] : strf("[{} call {}]", lower(api), number));
    listener.take({.kind = Event::Kind::api,
                   .name = name,
                   .start = row[0],
                   .end = row[1],
                   .track = row[3],
                   .correlation = row[4]});
  });
}

/// A range is two rows with one id, and only the first has its name.
void read_ranges(const Database& database, const std::function<std::uint32_t(std::int64_t)>& name_of,
                 const Listener& listener) {
  constexpr int opens = 2;
  constexpr int closes = 4;
  std::unordered_map<std::int64_t, Event> open;
  database.each("CUPTI_ACTIVITY_KIND_MARKER", "flags id timestamp name", [&](Database::Values row) {
    if (row[0] == opens) open[row[1]] = {.kind = Event::Kind::nvtx, .name = name_of(row[3]), .start = row[2]};
    if (row[0] != closes || !open.contains(row[1])) return;
    Event range = open.extract(row[1]).mapped();
    range.end = row[2];
    listener.take(range);
  });
}

}  // namespace

Recording read_nvprof(const Knowledge& knowledge, const Database& database, const Listener& listener) {
  Recording recording{.tool = "nvprof"};
  std::unordered_map<std::int64_t, std::uint32_t> strings;
  database.each("StringTable", "_id_ value", [&](Database::Values row) {
    strings[row[0]] = recording.names.add(demangled(std::string(row.text(1))));
  });
  const auto name_of = [&](std::int64_t id) {
    return strings.contains(id) ? strings[id] : recording.names.add(strf("[name {}]", id));
  };
  database.each("CUPTI_ACTIVITY_KIND_DEVICE", "id name numMultiprocessors?", [&](Database::Values row) {
    recording.gpus[static_cast<int>(row[0])] = {recording.names[name_of(row[1])], static_cast<int>(row[2])};
  });
  for (const char* table : {"CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL", "CUPTI_ACTIVITY_KIND_KERNEL"})
    read_kernels(database, table, "name", name_of, listener);
  read_copies(database, 1, recording.names, listener);
  const CallNames calls = knowledge.call_names();
  read_calls(database, "RUNTIME", calls.runtime, recording.names, listener);
  read_calls(database, "DRIVER", calls.driver, recording.names, listener);
  if (listener.wants_nvtx) read_ranges(database, name_of, listener);
  return recording;
}

}  // namespace gpuready
