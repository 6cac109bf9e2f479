#include "probe/probe.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "host/process/task.hpp"
#include "probe/guest.hpp"
#include "probe/windows/layers.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Tasks hold the context by a shared pointer and their other inputs by value, since one may outlive this.
class Prober {
 public:
  Prober(const std::shared_ptr<const Knowledge>& knowledge, const ProbeOptions& options) : options_(options) {
    context_ = Task<std::shared_ptr<const Context>>([knowledge, root = options.root] {
                 return std::make_shared<const Context>(knowledge, root, LibraryStore::WithoutCache::assume_ldconfig);
               }).get(Clock::now() + limit());
  }

  Machine run() && {
    finish("the system", start([packages = options_.software || options_.engines](const Context& context) {
             return probe_system(context, packages);
           }),
           machine_.system);
    const System& system = machine_.system;
    finish("WSL", start([system](const Context& context) { return probe_wsl(context, system); }), machine_.wsl);
    const bool wsl = machine_.wsl.has_value();

    auto gpus = start([system, wsl](const Context& context) {
      return system.windows ? probe_windows_gpus(context) : probe_gpus(context, system, wsl);
    });
    auto kernel = start([system, wsl](const Context& context) {
      return wsl || system.windows || system.tegra ? std::nullopt : probe_kernel(context, system);
    });
    auto driver = start([system, wsl](const Context& context) {
      return system.windows ? probe_windows_driver(context) : probe_driver_files(context, wsl);
    });
    auto containers = start([system, ask = options_.engines, time = limit() / 2](const Context& context) {
      return ask ? std::optional(probe_containers(context, system, *ask, time)) : std::nullopt;
    });
    if (system.windows) finish("Windows", start(probe_windows), machine_.windows);
    if (wsl && !options_.guest && !system.in_container && context_->files.is_live()) probe_host();
    if (options_.software) probe_software();
    finish("the container engines", std::move(containers), machine_.containers);
    finish("the GPUs", std::move(gpus), machine_.gpus);
    const bool seen = finish("the driver's libraries", std::move(driver), machine_.driver);
    // On this machine, what gpuready may not read the user's programs may not either.
    machine_.all_libraries_seen = seen && (context_->files.is_live() || !context_->libraries.met_unreadable());
    finish("the kernel module", std::move(kernel), machine_.driver.kernel);

    if (options_.software && context_->environment.known()) {
      const auto look = [machine = machine_, planning = options_.planning, time = limit() / 2](const Context& context) {
        return probe_workplace(context, machine, planning, time);
      };
      finish("the installers", start(look), machine_.workplace);
    }

    // Last, since it can load modules and create device nodes.
    if (options_.live && context_->files.is_live()) ask_driver();
    append(machine_.unknowns, context_->unknowns());
    return std::move(machine_);
  }

 private:
  template <typename Result>
  struct Running {
    Task<Result> task;
    Clock::time_point deadline;
  };

  [[nodiscard]] std::chrono::milliseconds limit() const {
    return options_.time_limit.value_or(10s + 3s * static_cast<int>(machine_.gpus ? machine_.gpus->size() : 0));
  }

  template <typename Work>
  auto start(Work work) -> Running<decltype(work(std::declval<const Context&>()))> {
    using Result = decltype(work(*context_));
    return {Task<Result>([context = context_, work] { return work(*context); }), Clock::now() + limit()};
  }

  template <typename Result, typename Place>
  bool finish(const std::string& fact, Running<Result> running, Place& place) {
    try {
      place = running.task.get(running.deadline);
      return true;
    } catch (const std::exception& error) {
      context_->note_unknown(fact, error.what());
      return false;
    }
  }

  void probe_host() {
    const auto ask = [live = options_.live, time = limit() / 2](const Context& context) {
      return ask_windows(context, live, time);
    };
    if (Interop host; finish("the Windows host", start(ask), host)) {
      machine_.system.windows_build = host.build;
      machine_.windows = std::move(host.windows);
      machine_.hosts = std::move(host.hosts);
    }
  }

  void probe_software() {
    const System& system = machine_.system;
    auto finding = start(
        [system, named = options_.python](const Context& context) { return probe_python(context, system, named); });
    if (options_.python.empty()) {
      machine_.python_known = finish("the Python environment", std::move(finding), machine_.python);
    } else {
      machine_.python = finding.task.get(finding.deadline);
      machine_.python_known = true;
    }

    // A directory that holds nothing but an environment for Windows.
    if (machine_.python && machine_.python->windows && !system.windows && !system.has_c_library &&
        system.family.empty())
      machine_.system = {.windows = true, .name = "Windows", .has_c_library = false};

    const auto python = std::make_shared<const std::optional<Python>>(machine_.python);
    auto frameworks = start([system, python](const Context& context) {
      return *python ? probe_frameworks(context, system, **python) : std::vector<Framework>();
    });
    auto toolkits = start([python](const Context& context) { return probe_toolkits(context, *python); });
    auto compilers = start([](const Context& context) { return probe_other_compilers(context); });
    auto cudnn = start([system, python](const Context& context) {
      return system.windows ? probe_windows_cudnn(context, *python) : probe_system_cudnn(context, system, *python);
    });

    std::vector<Framework> installed;
    const bool read = finish("the frameworks", std::move(frameworks), installed);
    if (machine_.python) {
      machine_.python->frameworks = std::move(installed);
      machine_.python->fully_read = machine_.python->fully_read && read;
    }
    finish("the toolkits", std::move(toolkits), machine_.toolkits);
    const auto cuda = machine_.selected_toolkit() == nullptr ? std::nullopt : machine_.selected_toolkit()->version;
    finish("cuBLAS", start([cuda](const Context& context) { return probe_cublas(context, cuda); }), machine_.cublas);
    const auto profilers = [found = machine_.toolkits.value_or(std::vector<Toolkit>())](const Context& context) {
      return probe_profilers(context, found);
    };
    finish("the profilers", start(profilers), machine_.profilers);
    finish("the counters' permissions", start(probe_counters_restricted), machine_.counters_restricted);
    finish("the compilers", std::move(compilers), machine_.other_compilers);
    if (machine_.windows && system.windows) {
      finish("Visual Studio", start(probe_visual_studios), machine_.windows->visual_studios);
      machine_.windows->outside_ascii = paths_outside_ascii(*context_, machine_.python);
    }
    if (SystemCudnn found; finish("cuDNN", std::move(cudnn), found)) {
      machine_.cudnns = std::move(found.loaded);
      machine_.cudnns_off_path = std::move(found.off_path);
    }
  }

  void ask_driver() {
    Task<DriverAnswer> cuda([time = limit()] { return query_driver(DriverApi::cuda, time); });
    Task<DriverAnswer> nvml([time = limit()] { return query_driver(DriverApi::nvml, time); });

    if (!cuda.done_within(2s))
      options_.progress(
          strf("Waiting for the driver, for up to {:g} seconds", static_cast<double>(limit().count()) / 1000));
    merge_live_answers(cuda.get(), nvml.get(), machine_);
  }

  const ProbeOptions& options_;
  std::shared_ptr<const Context> context_;
  Machine machine_;
};

}  // namespace

Machine probe(const std::shared_ptr<const Knowledge>& knowledge, const ProbeOptions& options) {
  return options.wsl.empty() ? Prober(knowledge, options).run() : probe_distribution(knowledge, options);
}

}  // namespace gpuready
