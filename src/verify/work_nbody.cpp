// All pairs of N bodies. Each GPU moves its share, and after each step the shares are exchanged through the host,
// which works between any two GPUs.
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <random>

#include "base/format.hpp"
#include "msg/verify.hpp"
#include "verify/cpu.hpp"
#include "verify/work.hpp"

namespace gpuready {
namespace {

using shapes::Body;
using Bodies = std::vector<Body>;

constexpr float time_step = 0.01F;

Bodies scattered(int count) {
  std::mt19937 random(7);
  const auto next = [&] { return static_cast<float>(random()) / static_cast<float>(std::mt19937::max()); };
  Bodies bodies(count);
  for (auto& body : bodies)
    body = {next() * 2 - 1, next() * 2 - 1, next() * 2 - 1, (0.5F + next()) / static_cast<float>(count)};
  return bodies;
}

/// Compares `pulls`, those on the bodies from `first` on, with double precision. All of them would take as long as
/// the benchmark on a CPU, so it takes the first, the last and an even sample between.
void require_right(const Bodies& bodies, int first, const Bodies& pulls) {
  constexpr std::size_t samples = 128;
  std::vector<float> found;
  std::vector<float> expected;
  for (std::size_t i = 0; i <= samples; ++i) {
    const std::size_t index = (pulls.size() - 1) * i / samples;
    const Body& self = bodies[first + index];
    std::array<double, 3> pull{};
    for (const Body& other : bodies) {
      const std::array<double, 3> way{double{other.x} - self.x, double{other.y} - self.y, double{other.z} - self.z};
      const double square = shapes::softening + way[0] * way[0] + way[1] * way[1] + way[2] * way[2];
      for (std::size_t axis = 0; axis < 3; ++axis) pull[axis] += way[axis] * other.mass / (square * std::sqrt(square));
    }
    found.insert(found.end(), {pulls[index].x, pulls[index].y, pulls[index].z});
    for (const double part : pull) expected.push_back(static_cast<float>(part));
  }
  float strongest = 1;  // the whole mass is 1, and so is a typical pull until the bodies fall together
  for (const float pull : expected) strongest = std::max(strongest, std::abs(pull));
  require_close(found, expected, 2e-3F * strongest);
}

/// Throws WrongValue unless the GPU has these bodies at `address`.
void require_placed(const Device& device, api::Address address, const Body* expected, std::size_t count) {
  const std::size_t floats = count * sizeof(Body) / sizeof(float);
  const auto* values = reinterpret_cast<const float*>(expected);
  require_close(device.get<float>(address, floats), {values, values + floats}, 1e-6F);
}

struct Share {
  int gpu;
  Device device;
  int first;
  int count;
  DeviceBuffer bodies;
  DeviceBuffer moved;
  DeviceBuffer velocities;
  DeviceBuffer pulls;

  Device& use() {
    print_answer("gpu", std::to_string(gpu));
    return device;
  }
};

class Simulation {
 public:
  Simulation(const std::vector<int>& gpus, int wanted) {
    constexpr int most = 1 << 19;
    std::vector<Device> devices;
    std::vector<int> ends{0};
    int room = most;
    for (const int gpu : gpus) {
      devices.push_back(open_device(gpu));
      ends.push_back(ends.back() + devices.back().multiprocessors());
      room = static_cast<int>(std::min<std::size_t>(room, devices.back().free_memory() / 2 / (4 * sizeof(Body))));
    }
    const int count = wanted > 0 ? wanted : std::max(std::min(1024 * ends.back(), room), 1024);
    bodies_ = scattered(count);
    // In proportion to the multiprocessors, with a body for each GPU at least.
    const int spare = count - static_cast<int>(gpus.size());
    const auto border = [&](std::size_t i) { return static_cast<int>(i + 1LL * spare * ends[i] / ends.back()); };
    for (std::size_t i = 0; i < gpus.size(); ++i) {
      print_answer("gpu", std::to_string(gpus[i]));
      const Device& device = devices[i];
      const Bodies resting(border(i + 1) - border(i));
      shares_.push_back({gpus[i], device, border(i), static_cast<int>(resting.size()), device.put(bodies_),
                         device.put(bodies_), device.put(resting), device.put(resting)});
    }
  }

  /// Takes a step in launches of well under a second, one at a time: a display's watchdog resets a GPU after two.
  void step() {
    constexpr long long pairs_for_a_multiprocessor = 1'500'000'000;
    const int count = static_cast<int>(bodies_.size());
    const long long blocks = std::max(pairs_for_a_multiprocessor / count / shapes::threads, 1LL);
    for (int round = 0, busy = 1; busy > 0; ++round) {
      busy = 0;
      for (auto& share : shares_) {
        const long long slice = blocks * shapes::threads * share.device.multiprocessors();
        if (round * slice >= share.count) continue;
        const int done = static_cast<int>(round * slice);
        const int own = static_cast<int>(std::min<long long>(slice, share.count - done));
        const api::Address offset = done * sizeof(Body);
        share.use().synchronize();
        share.device.launch("attract", blocks_for(own), shapes::threads, share.bodies, share.moved,
                            share.velocities.address() + offset, share.pulls.address() + offset, count,
                            share.first + done, own, time_step);
        ++busy;
      }
    }
  }

  void exchange() {
    const std::size_t bytes = bodies_.size() * sizeof(Body);
    if (shares_.size() == 1)
      return shares_[0].device.copy(shares_[0].bodies.address(), shares_[0].moved.address(), bytes);
    for (auto& share : shares_)
      share.use().download(&bodies_[share.first], share.moved.address() + share.first * sizeof(Body),
                           share.count * sizeof(Body));
    for (auto& share : shares_) share.use().upload(share.bodies.address(), bodies_.data(), bytes);
  }

  /// Checks the last step's pulls against the positions that each GPU had, so that a fault is not blamed on others.
  void check() {
    for (auto& share : shares_) {
      const Device& device = share.use();
      require_right(device.get<Body>(share.bodies.address(), bodies_.size()), share.first,
                    device.get<Body>(share.pulls.address(), share.count));
    }
  }

  /// After the first step, checks that each GPU has moved its bodies as they were pulled, and then gets all others.
  void check_motion() {
    Bodies expected = bodies_;
    for (auto& share : shares_) {
      const Bodies pulls = share.use().get<Body>(share.pulls.address(), share.count);
      for (int i = 0; i < share.count; ++i) {
        for (const auto axis : {&Body::x, &Body::y, &Body::z})
          expected[share.first + i].*axis += pulls[i].*axis * time_step * time_step;
      }
      require_placed(share.device, share.moved.address() + share.first * sizeof(Body), &expected[share.first],
                     share.count);
    }
    exchange();
    for (auto& share : shares_) require_placed(share.use(), share.bodies.address(), expected.data(), expected.size());
  }

  double timed(int iterations) {
    step();  // a warm-up
    check();
    check_motion();
    for (auto& share : shares_) share.use().start_clock();
    for (int i = 0; i < iterations; ++i) {
      exchange();
      step();
    }
    double seconds = 0;
    for (auto& share : shares_) seconds = std::max(seconds, share.use().seconds());
    check();
    return seconds;
  }

  [[nodiscard]] std::size_t size() const { return bodies_.size(); }

 private:
  Bodies bodies_;
  std::vector<Share> shares_;
};

double timed_on_cpu(Bodies bodies, int iterations) {
  Cpu cpu;
  Bodies velocities(bodies.size());
  Bodies pulls = cpu.attract(bodies);  // a warm-up
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < iterations; ++i) {
    for (std::size_t j = 0; j < bodies.size(); ++j) {
      for (const auto axis : {&Body::x, &Body::y, &Body::z})
        bodies[j].*axis += (velocities[j].*axis += pulls[j].*axis * time_step) * time_step;
    }
    pulls = cpu.attract(bodies);
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  require_right(bodies, 0, pulls);
  return time.count();
}

void report(std::size_t bodies, int iterations, std::size_t gpus, double seconds) {
  constexpr int flops_in_an_interaction = 20;  // as NVIDIA's sample counts them
  const double rate = static_cast<double>(bodies) * static_cast<double>(bodies) * iterations / std::max(seconds, 1e-9);
  const double gflops = rate * flops_in_an_interaction / 1e9;
  print_figure("bodies", static_cast<double>(bodies));
  print_figure("iterations", iterations);
  print_figure("devices", static_cast<double>(gpus));
  print_figure("seconds", seconds);
  print_figure("interactions_per_second", rate);
  print_figure("gflops", gflops);
  const Message speed = msg::nbody_speed({.billions = strf("{:.2f}", rate / 1e9), .gflops = strf("{:.1f}", gflops)});
  print_pass(gpus == 0 ? msg::nbody_on_cpu({.bodies = bodies, .speed = speed})
                       : msg::nbody_on_gpus({.bodies = bodies, .count = gpus, .speed = speed}));
}

}  // namespace

void run_nbody(const std::vector<int>& gpus, int bodies, int iterations) {
  print_answer("begin", "all pairs");
  const int on_cpu = bodies > 0 ? bodies : 8192;
  if (gpus.empty()) return report(on_cpu, iterations, 0, timed_on_cpu(scattered(on_cpu), iterations));
  Simulation simulation(gpus, bodies);
  report(simulation.size(), iterations, gpus.size(), simulation.timed(iterations));
}

}  // namespace gpuready
