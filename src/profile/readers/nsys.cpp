// Nsight Systems' SQLite export. Its version number does not follow its schema, so columns are asked for by name. The
// tables that hold the recorder's environment are never opened.
#include <set>

#include "base/format.hpp"
#include "base/list.hpp"
#include "profile/readers/readers.hpp"

namespace gpuready {
namespace {

/// The cards that events ran on. Events carry CUDA's device number, as their process saw it. The table of GPUs has
/// numbers of its own, often in another order.
struct NsysGpus {
  std::map<int, RecordedGpu> cards;
  /// Nsight Systems' number for a process id and CUDA's number. It is filled, and takes the place of CUDA's, only if
  /// the processes disagree on what a number means, as when each has its own CUDA_VISIBLE_DEVICES.
  std::map<std::pair<std::int64_t, int>, int> numbers;
};

NsysGpus read_gpus(const Database& database) {
  NsysGpus gpus;
  std::map<int, RecordedGpu> by_id;
  // A number that two different cards claim gets none.
  const auto add = [&](std::int64_t number, const RecordedGpu& card) {
    RecordedGpu& known = gpus.cards.try_emplace(static_cast<int>(number), card).first->second;
    if (known.name != card.name || known.multiprocessors != card.multiprocessors) known = {};
  };
  database.each("TARGET_INFO_GPU", "id? deviceId? name? smCount? cuDevice?", [&](Database::Values row) {
    // In Windows it also lists other makers' adapters, each as CUDA device 0.
    if (!row.is_null(3) && row[3] == 0) return;
    const RecordedGpu card{std::string(row.text(2)), static_cast<int>(row[3])};
    by_id[static_cast<int>(row[row.is_null(0) ? 1 : 0])] = card;
    if (!row.is_null(4)) add(row[4], card);
  });
  // Early exports have this table in place of the column cuDevice.
  if (gpus.cards.empty()) {
    database.each("TARGET_INFO_CUDA_GPU", "deviceId? name? numMultiprocessors?", [&](Database::Values row) {
      add(row[0], {std::string(row.text(1)), static_cast<int>(row[2])});
    });
  }
  if (gpus.cards.empty()) gpus.cards = by_id;

  // Later exports tell what each process saw.
  std::set<std::pair<int, int>> pairs;
  std::set<int> ordinals;
  std::set<int> ids;
  database.each("TARGET_INFO_CUDA_DEVICE", "pid? cudaId? gpuId?", [&](Database::Values row) {
    if (row.is_null(1) || row.is_null(2)) return;
    const auto ordinal = static_cast<int>(row[1]);
    const auto id = static_cast<int>(row[2]);
    gpus.numbers[{row[0], ordinal}] = id;
    pairs.emplace(ordinal, id);
    ordinals.insert(ordinal);
    ids.insert(id);
  });
  if (pairs.size() != ordinals.size() || pairs.size() != ids.size()) return {by_id, gpus.numbers};
  for (const auto& [ordinal, id] : pairs) gpus.cards[ordinal] = by_id[id];
  return {gpus.cards};
}

/// Turns the ids of the table StringIds into numbers of `names`.
class StringIds {
 public:
  StringIds(const Database& database, Names& names) : names_(names) {
    database.each("StringIds", "id value", [&](Database::Values row) { entries_[row[0]].text = row.text(1); });
  }

  std::uint32_t name(std::int64_t id) {
    Entry& entry = entries_[id];
    if (!entry.name) entry.name = names_.add(entry.text.empty() ? strf("[name {}]", id) : entry.text);
    return *entry.name;
  }

  /// Names an API call as nsys stats does: cudaMalloc_v3020 is cudaMalloc, and cudaGraphLaunch_v10000 stays.
  std::uint32_t call(std::int64_t id) {
    Entry& entry = entries_[id];
    const std::string& text = entry.text;
    if (!entry.call)
      entry.call = text.size() > 6 && text.compare(text.size() - 6, 2, "_v") == 0
                       ? names_.add(text.substr(0, text.size() - 6))
                       : name(id);
    return *entry.call;
  }

 private:
  struct Entry {
    std::string text;
    std::optional<std::uint32_t> name;
    std::optional<std::uint32_t> call;
  };

  Names& names_;
  std::unordered_map<std::int64_t, Entry> entries_;
};

/// Returns the global number of a thread's process.
constexpr std::int64_t process_of(std::int64_t thread) { return thread - thread % (1 << 24); }

void read_calls(const Database& database, StringIds& strings, const Listener& listener) {
  constexpr int backtrace = 67;  // repeats a real call
  const std::string tracks = listener.wants_tracks ? "globalTid? correlationId?" : "";
  database.each("CUPTI_ACTIVITY_KIND_RUNTIME", "start end nameId eventClass? " + tracks, [&](Database::Values row) {
    if (row[3] == backtrace) return;
    Event event{.kind = Event::Kind::api, .name = strings.call(row[2]), .start = row[0], .end = row[1]};
    if (listener.wants_tracks) {
      event.track = row[4];
      event.process = process_of(event.track);
      event.correlation = row[5];
    }
    listener.take(event);
  });
}

void read_ranges(const Database& database, StringIds& strings, Names& names, const Listener& listener) {
  database.each("NVTX_EVENTS", "start end eventType text? textId? globalTid?", [&](Database::Values row) {
    if (row.is_null(1) || !has(std::array{59, 60, 70, 71}, row[2])) return;
    listener.take({.kind = Event::Kind::nvtx,
                   .name = row.is_null(4) ? names.add(row.text(3)) : strings.name(row[4]),
                   .start = row[0],
                   .end = row[1],
                   .track = row[5],
                   .process = process_of(row[5])});
  });
}

}  // namespace

Recording read_nsys(const Database& database, const Listener& listener) {
  Recording recording{.tool = "Nsight Systems", .starts_at_zero = true};
  const NsysGpus gpus = read_gpus(database);
  recording.gpus = gpus.cards;
  const auto renumber = [&](Event event) {
    // A global process number holds the process id in its second 24 bits.
    const auto found = gpus.numbers.find({event.process / (1 << 24) % (1 << 24), event.device});
    if (found != gpus.numbers.end()) event.device = found->second;
    listener.take(event);
  };
  const Listener renumbering{.take = renumber, .wants_tracks = true};
  const Listener& on_gpu = gpus.numbers.empty() ? listener : renumbering;
  database.each("DIAGNOSTIC_EVENT", "severity? text?", [&](Database::Values row) {
    if ((row[0] == 2 || row[0] == 3) && recording.warnings.size() < 100)
      add_once(recording.warnings, std::string(row.text(1)));
  });
  StringIds strings(database, recording.names);
  const std::string kernels = "CUPTI_ACTIVITY_KIND_KERNEL";
  read_kernels(
      database, kernels, database.has(kernels, "demangledName") ? "demangledName" : "shortName",
      [&](std::int64_t id) { return strings.name(id); }, on_gpu);
  read_copies(database, 0, recording.names, on_gpu);
  read_calls(database, strings, listener);
  if (listener.wants_nvtx) read_ranges(database, strings, recording.names, listener);
  return recording;
}

}  // namespace gpuready
