// verify's figures against the card's peak and cuBLAS, so that a slow kernel or a wrong clock shows.
#include "selftest/checks.hpp"

namespace gpuready {
namespace {

// The floors are estimates from each kernel's instruction mix, divided by three or more. A GPU can run well above the
// clock that it states, but not above the ceiling.
constexpr double least_of_bandwidth = 0.25;
constexpr double least_of_peak = 0.08;
constexpr double least_of_cublas = 0.1;
constexpr double most_of_peak = 2.5;

double attribute_of(const SelftestRun& run, int gpu, const std::string& key) {
  auto devices = run.driver_answer(DriverApi::cuda).devices;
  const auto value = gpu < std::ssize(devices) ? parse_number(devices[gpu][key]) : std::nullopt;
  if (value.value_or(0) == 0) throw SkipCheck{msg::no_attribute(key)};
  return static_cast<double>(*value);
}

/// Returns the GPU's peak in GFLOP/s. A multiply-add is two operations.
double peak_arithmetic(const SelftestRun& run, int gpu) {
  const BuildTable table = run.knowledge.build();
  const Multiprocessor* kind = table.multiprocessor(run.gpu(gpu).capability.value_or(ComputeCapability()));
  if (kind == nullptr) throw SkipCheck{msg::unknown_architecture()};
  return 2e-6 * kind->lanes * attribute_of(run, gpu, "multiprocessors") * attribute_of(run, gpu, "clock_khz");
}

/// Returns the memory's peak in GB/s. The memory moves data twice in each cycle.
double peak_bandwidth(const SelftestRun& run, int gpu) {
  return 2e-6 * attribute_of(run, gpu, "memory_clock_khz") * attribute_of(run, gpu, "memory_bus_bits") / 8;
}

double figure_of(const SelftestRun& run, int gpu, const std::string& layer, const std::string& figure) {
  const Check* check = first_where(run.verified, [&](const Check& one) {
    return one.gpu == gpu && one.group == layer && one.passed() && one.figures.contains(figure);
  });
  if (check == nullptr) throw SkipCheck{msg::no_figure(layer)};
  return check->figures.at(figure);
}

/// `reference` is the GPU's peak, or the speed of the library that is named.
SelftestCheck share_of(double measured, double reference, const char* unit, double least,
                       const char* library = nullptr) {
  const double share = measured / reference;
  const std::string speed = strf("{:.4g} {}", measured, unit);
  const std::string percent = strf("{:.0f}", 100 * share);
  const std::string whole = strf("{:.4g}", reference);
  const Message result =
      library == nullptr
          ? msg::share_of_peak({.peak = whole, .percent = percent, .speed = speed})
          : msg::share_of_library({.library = library, .percent = percent, .reference = whole, .speed = speed});
  SelftestCheck check = share >= least && share <= most_of_peak ? agreed(result) : disagreed(result);
  if (share < least) check.detail = msg::too_slow({.percent = strf("{:g}", 100 * least), .result = result});
  if (share > most_of_peak) check.detail = msg::too_fast(result);
  check.figures = {{"measured", measured}, {"reference", reference}, {"share", share}};
  return check;
}

}  // namespace

void check_speeds(SelftestRun& run) {
  if (run.gpus.empty()) run.skip("speed", run.why_no_gpu);
  for (const int gpu : run.gpus) {
    const auto check = [&](const char* what, const std::function<SelftestCheck()>& judge) {
      run.check(strf("speed: {}, GPU {}", what, gpu), Basis::command_verdict, judge);
    };
    const auto gflops = [&](const char* layer) { return figure_of(run, gpu, layer, "gflops"); };
    const auto of_peak = [&](const char* layer) {
      return share_of(gflops(layer), peak_arithmetic(run, gpu), "GFLOP/s", least_of_peak);
    };
    check("memory", [&] {
      // A copy reads each byte and writes it.
      const double traffic = 2e-9 * figure_of(run, gpu, "driver", "within_gpu_bytes_per_second");
      return share_of(traffic, peak_bandwidth(run, gpu), "GB/s", least_of_bandwidth);
    });
    check("matrix product", [&] { return of_peak("driver"); });
    check("matrix product against cuBLAS", [&] {
      if (run.evidence.facts().cublas.empty()) throw SkipCheck{msg::no_cublas()};
      return share_of(gflops("driver"), gflops("libraries"), "GFLOP/s", least_of_cublas, "cuBLAS");
    });
    check("nbody", [&] { return of_peak("nbody"); });
  }
}

}  // namespace gpuready
