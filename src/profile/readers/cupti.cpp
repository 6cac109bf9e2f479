// The records of work on a GPU, which Nsight Systems and nvprof store alike.
#include "profile/readers/readers.hpp"

namespace gpuready {
namespace {

/// Returns the columns that gpu_event() reads. Each costs time, so those for a timeline are left out unless wanted.
std::string shared_columns(const Listener& listener) {
  return listener.wants_tracks ? "start end deviceId? streamId? correlationId? globalPid? "
                               : "start end deviceId? -? -? -? ";
}

Event gpu_event(Event::Kind kind, std::uint32_t name, Database::Values row) {
  return {.kind = kind,
          .name = name,
          .start = row[0],
          .end = row[1],
          .device = static_cast<int>(row[2]),
          .track = row[3],
          .process = row[5],
          .correlation = row[4]};
}

Shape shape_at(Database::Values row, int index) {
  return {static_cast<std::uint32_t>(row[index]), static_cast<std::uint32_t>(row[index + 1]),
          static_cast<std::uint32_t>(row[index + 2])};
}

}  // namespace

void read_kernels(const Database& database, const std::string& table, const std::string& name,
                  const std::function<std::uint32_t(std::int64_t)>& name_of, const Listener& listener) {
  database.each(table,
                shared_columns(listener) + name + " gridX? gridY? gridZ? blockX? blockY? blockZ? registersPerThread?",
                [&](Database::Values row) {
                  Event event = gpu_event(Event::Kind::kernel, name_of(row[6]), row);
                  event.grid = shape_at(row, 7);
                  event.block = shape_at(row, 10);
                  event.registers = static_cast<int>(row[13]);
                  listener.take(event);
                });
}

void read_copies(const Database& database, std::int64_t pageable, Names& names, const Listener& listener) {
  std::map<std::int64_t, std::uint32_t> known;
  for (const char* table : {"CUPTI_ACTIVITY_KIND_MEMCPY", "CUPTI_ACTIVITY_KIND_MEMCPY2"}) {
    database.each(table, shared_columns(listener) + "bytes? copyKind srcKind? dstKind?", [&](Database::Values row) {
      const auto [name, is_new] = known.try_emplace(row[7]);
      if (is_new) name->second = names.add(copy_name(row[7]));
      Event event = gpu_event(Event::Kind::copy, name->second, row);
      event.bytes = row[6];
      event.pageable = (row[7] == 1 && !row.is_null(8) && row[8] == pageable) ||
                       (row[7] == 2 && !row.is_null(9) && row[9] == pageable);
      listener.take(event);
    });
  }
  const std::uint32_t memset = names.add(memset_name);
  database.each("CUPTI_ACTIVITY_KIND_MEMSET", shared_columns(listener) + "bytes?", [&](Database::Values row) {
    Event event = gpu_event(Event::Kind::copy, memset, row);
    event.bytes = row[6];
    listener.take(event);
  });
  const std::uint32_t graph = names.add("[CUDA graph]");
  database.each("CUPTI_ACTIVITY_KIND_GRAPH_TRACE", shared_columns(listener),
                [&](Database::Values row) { listener.take(gpu_event(Event::Kind::graph, graph, row)); });
}

}  // namespace gpuready
