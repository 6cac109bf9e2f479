#include "commands/fit.hpp"

#include "base/pattern.hpp"

namespace gpuready {
namespace {

Strings precision_names(const std::vector<Precision>& rows) {
  Strings names;
  for (const auto& row : rows) names.push_back(row.name());
  return names;
}

const Precision* chosen_precision(const std::vector<Precision>& rows, const char* option, const std::string& typed) {
  const Precision* found = row_named(rows, lower(typed));
  if (found != nullptr || typed.empty() || typed == "auto") return found;
  throw Error(msg::bad_dtype({.choices = list_or(verbatim(precision_names(rows))), .option = option, .value = typed}));
}

std::optional<std::uint64_t> parse_context(const std::string& typed) {
  if (typed.empty()) return std::nullopt;
  static const Pattern length(R"(^(\d{1,9})([km]?)$)");
  if (const auto match = length.first(lower(typed))) {
    const std::map<std::string, unsigned> shifts{{"", 0}, {"k", 10}, {"m", 20}};
    const std::uint64_t tokens = parse_number(match->groups[0]).value_or(0) << shifts.at(match->groups[1]);
    if (tokens > 0 && tokens <= 1U << 30U) return tokens;
  }
  throw Error(msg::bad_context(typed));
}

/// A card's gigabytes are binary ones.
std::optional<std::uint64_t> parse_gpu_memory(const std::string& typed) {
  if (typed.empty()) return std::nullopt;
  static const Pattern size(R"(^(\d{1,7})(?:[.,](\d{1,2}))? ?(?:(m|g)(?:i?b)?)?$)");
  if (const auto match = size.first(lower(typed))) {
    const std::uint64_t hundredths =
        parse_number(match->groups[0] + (match->groups[1] + "00").substr(0, 2)).value_or(0);
    const std::uint64_t bytes = (hundredths << (match->groups[2] == "m" ? 20U : 30U)) / 100;
    if (bytes > 0 && bytes <= 1ULL << 41U) return bytes;
  }
  throw Error(msg::bad_gpu_memory(typed));
}

GpuRoom room_on(const Call& call, const Gpu& gpu, std::optional<std::uint64_t> given) {
  using Source = GpuRoom::Source;
  GpuRoom room{gpu.name, gpu.capability};
  if (!given && gpu.memory && !gpu.assumed) {
    room.source = Source::driver;
    room.memory = *gpu.memory;
    room.free = gpu.free_memory;
  } else {
    std::vector<MemorySize> sizes = call.knowledge->gpu_memory().sizes_of(gpu.name);
    auto stated = given ? given : gpu.memory;
    if (!stated) stated = call.knowledge->gpus.memory_in_name(gpu.name);
    if (stated)
      std::erase_if(sizes,
                    [&](const MemorySize& size) { return static_cast<std::uint64_t>(size.gb) << 30U != *stated; });
    if (sizes.size() > 1 && gpu.assumed) {
      Messages choices;
      for (const auto& size : sizes) choices.push_back(verbatim(std::to_string(size.gb)));
      throw Error(msg::gpu_has_several_sizes({.gpu = gpu.name, .sizes = list_or(choices)}));
    }
    if (sizes.size() != 1 && !stated) {
      if (gpu.assumed) throw Error(msg::gpu_size_is_unknown(gpu.name));
      return room;
    }
    room.source = given ? Source::user : Source::table;
    room.memory = sizes.size() == 1 ? sizes.front().bytes() : *stated;
  }
  return room;
}

std::vector<Gpu> usable_gpus(const Call& call, const MachineArgs& args) {
  Machine machine;
  const Assumptions assumptions = args.assumptions(call);
  if (args.gpus.empty()) {
    ProbeOptions wanted = MachineChoice{args}.probe_options(std::nullopt);
    wanted.software = false;
    machine = probe(call, wanted);
  }
  assumptions.apply(machine);
  std::vector<Gpu> gpus = machine.gpus.value_or(std::vector<Gpu>());
  std::erase_if(gpus, [](const Gpu& gpu) { return gpu.offered == false || gpu.lost || gpu.bound_to == "vfio-pci"; });
  return gpus;
}

}  // namespace

Strings offer_dtypes(const Cursor& cursor) { return precision_names(cursor.knowledge.models().weights); }
Strings offer_kv_dtypes(const Cursor& cursor) { return precision_names(cursor.knowledge.models().caches); }

FitResult run_fit(const Call& call, const FitArgs& args) {
  FitResult result{std::make_shared<const ModelTable>(call.knowledge->models()), args.model};
  const ModelTable& table = *result.table;
  const FitRequest request{.context = parse_context(args.context),
                           .batch = static_cast<std::uint64_t>(args.batch.value_or(1)),
                           .weights = chosen_precision(table.weights, "--dtype", args.dtype),
                           .cache = chosen_precision(table.caches, "--kv-dtype", args.kv_dtype),
                           .training = args.train};
  const auto memory = parse_gpu_memory(args.memory);
  std::vector<Gpu> gpus = usable_gpus(call, args.machine);
  if (gpus.empty() && memory) gpus.push_back({.name = "GPU"});
  for (const auto& gpu : gpus) result.gpus.push_back(room_on(call, gpu, memory));
  result.model = find_model(table, call.environment, args.model, call.front.activity);
  result.fit = judge_fit(table, result.model, request, result.gpus);
  return result;
}

}  // namespace gpuready
