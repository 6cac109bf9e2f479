// A network with one hidden layer, written once over the few operations that the CPU and a GPU each supply.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>
#include <random>

#include "msg/verify.hpp"
#include "verify/cpu.hpp"
#include "verify/dataset.hpp"
#include "verify/work.hpp"

namespace gpuready {
namespace {

constexpr int batch = Dataset::batch;
constexpr int hidden = 128;
constexpr float momentum = 0.9F;

/// Each operation is that of the kernel of the same name.
class OnCpu {
 public:
  using Values = float*;

  Values make(std::vector<float> values) { return buffers_.emplace_back(std::move(values)).data(); }
  static std::vector<float> read(Values values, int count) { return {values, values + count}; }
  void multiply(Values a, Values b, Values c, const ProductShape& shape) { cpu_.multiply(a, b, c, shape); }

  void widen(const Dataset::Part& part, int first, int count, int pixels, Values inputs) {
    const auto* images =
        reinterpret_cast<const unsigned char*>(part.images.data()) + static_cast<std::size_t>(first) * pixels;
    labels_ = reinterpret_cast<const unsigned char*>(part.labels.data()) + first;
    cpu_.share(count, [=](int begin, int end) {
      for (int image = begin; image < end; ++image) {
        float* row = inputs + image * (pixels + 1);
        *std::transform(images + image * pixels, images + (image + 1) * pixels, row,
                        [](unsigned char pixel) { return pixel / 255.0F; }) = 1;
      }
    });
  }

  static void rectify(Values values, Values gate, int count) {
    for (int i = 0; i < count; ++i) values[i] = gate[i] <= 0 ? 0 : values[i];
  }

  void score_errors(Values scores, int classes) const {
    for (int image = 0; image < batch; ++image) {
      float* row = scores + image * classes;
      const float highest = *std::max_element(row, row + classes);
      float sum = 0;
      for (int i = 0; i < classes; ++i) sum += row[i] = std::exp(row[i] - highest);
      for (int i = 0; i < classes; ++i) row[i] = (row[i] / sum - (i == labels_[image] ? 1.0F : 0.0F)) / batch;
    }
  }

  void descend(Values weights, Values speeds, Values gradients, int count, float rate) {
    cpu_.share(count, [=](int begin, int end) {
      for (int i = begin; i < end; ++i) {
        // The speed of a weight that gets no gradient would decay into subnormal numbers, which a CPU is slow at.
        const float speed = momentum * speeds[i] + gradients[i];
        speeds[i] = std::abs(speed) < 1e-30F ? 0 : speed;
        weights[i] -= rate * speeds[i];
      }
    });
  }

  void start_clock() { start_ = std::chrono::steady_clock::now(); }
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }
  [[nodiscard]] int threads() const { return cpu_.threads(); }

 private:
  Cpu cpu_;
  std::deque<std::vector<float>> buffers_;
  const unsigned char* labels_ = nullptr;
  std::chrono::steady_clock::time_point start_;
};

/// The images go up in windows that fit the free memory: on most GPUs, all at once.
class OnGpu {
 public:
  using Values = api::Address;

  OnGpu(int gpu, const Dataset& data)
      : device_(open_device(gpu)),
        window_(static_cast<int>(
            std::clamp<std::size_t>(device_.free_memory() / 4 / (data.pixels() + 1), batch, data.train.count()))),
        images_(device_.allocate(static_cast<std::size_t>(window_) * data.pixels())),
        labels_(device_.allocate(window_)) {}

  Values make(const std::vector<float>& values) { return buffers_.emplace_back(device_.put(values)).address(); }
  [[nodiscard]] std::vector<float> read(Values values, int count) const { return device_.get<float>(values, count); }
  void multiply(Values a, Values b, Values c, const ProductShape& shape) { multiply_on(device_, a, b, c, shape); }

  void widen(const Dataset::Part& part, int first, int count, int pixels, Values inputs) {
    if (&part != held_ || first < held_first_ || first + count > held_first_ + window_) {
      const std::size_t images = std::min(window_, part.count() - first);
      device_.upload(images_.address(), &part.images[static_cast<std::size_t>(first) * pixels], images * pixels);
      device_.upload(labels_.address(), &part.labels[first], images);
      held_ = &part;
      held_first_ = first;
    }
    offset_ = first - held_first_;
    each("widen", count * (pixels + 1), images_.address() + offset_ * pixels, inputs, count, pixels);
  }

  void rectify(Values values, Values gate, int count) { each("rectify", count, values, gate, count); }
  void score_errors(Values scores, int classes) {
    each("score_errors", batch, scores, labels_.address() + offset_, batch, classes);
  }
  void descend(Values weights, Values speeds, Values gradients, int count, float rate) {
    each("descend", count, weights, speeds, gradients, count, rate, momentum);
  }

  /// Sending the images up is a part of the work, so it is timed.
  void start_clock() {
    held_ = nullptr;
    device_.start_clock();
  }
  [[nodiscard]] double seconds() const { return device_.seconds(); }

 private:
  template <typename... Args>
  void each(const char* kernel, int count, const Args&... arguments) {
    device_.launch(kernel, blocks_for(count), shapes::threads, arguments...);
  }

  Device device_;
  int window_;
  DeviceBuffer images_;
  DeviceBuffer labels_;
  std::deque<DeviceBuffer> buffers_;
  const Dataset::Part* held_ = nullptr;
  int held_first_ = 0;
  api::Address offset_ = 0;
};

template <typename Side>
class Network {
 public:
  Network(Side& side, const Dataset& data)
      : side_(side),
        data_(data),
        inputs_(data.pixels() + 1),
        first_(layer(inputs_, hidden)),
        second_(layer(hidden, data.classes)),
        input_(zeros(batch * inputs_)),
        middle_(zeros(batch * hidden)),
        middle_errors_(zeros(batch * hidden)),
        scores_(zeros(batch * data.classes)) {}

  void step(int first, float rate) {
    const int classes = data_.classes;
    forward(data_.train, first, batch);
    side_.score_errors(scores_, classes);
    side_.multiply(middle_, scores_, second_.gradients, {hidden, classes, batch, {1, hidden}, {classes}});
    side_.multiply(scores_, second_.weights, middle_errors_, {batch, hidden, classes, {classes}, {1, classes}});
    side_.rectify(middle_errors_, middle_, batch * hidden);
    side_.multiply(input_, middle_errors_, first_.gradients, {inputs_, hidden, batch, {1, inputs_}, {hidden}});
    for (const Layer& layer : {first_, second_})
      side_.descend(layer.weights, layer.speeds, layer.gradients, layer.size, rate);
  }

  /// Returns the last layer after one step. Unlike the rectifier's gate, that changes smoothly with rounding.
  std::vector<float> first_step() {
    step(0, 1);
    return side_.read(second_.weights, second_.size);
  }

  /// Trains, and prints the time and the accuracy.
  void train(int epochs) {
    step(0, 0);  // a warm-up
    const int steps = data_.train.count() / batch;
    side_.start_clock();
    for (int i = 0; i < epochs * steps; ++i)
      step(i % steps * batch, 0.1F * (1 - static_cast<float>(i) / static_cast<float>(epochs * steps)));
    print_figure("seconds", side_.seconds());
    print_figure("accuracy", accuracy());
  }

 private:
  using Values = typename Side::Values;
  struct Layer {
    Values weights;
    Values speeds;
    Values gradients;
    int size;
  };

  Values zeros(int count) { return side_.make(std::vector<float>(count)); }

  Layer layer(int from, int to) {
    std::mt19937 random(from);
    std::vector<float> weights(from * to);
    const float reach = std::sqrt(6.0F / static_cast<float>(from));
    for (auto& weight : weights) weight = reach * (static_cast<float>(random() % 2001) / 1000 - 1);
    return {side_.make(weights), zeros(from * to), zeros(from * to), from * to};
  }

  void forward(const Dataset::Part& part, int first, int count) {
    side_.widen(part, first, count, data_.pixels(), input_);
    side_.multiply(input_, first_.weights, middle_, {count, hidden, inputs_, {inputs_}, {hidden}});
    side_.rectify(middle_, middle_, count * hidden);
    side_.multiply(middle_, second_.weights, scores_, {count, data_.classes, hidden, {hidden}, {data_.classes}});
  }

  double accuracy() {
    int right = 0;
    for (int first = 0; first < data_.test.count(); first += batch) {
      const int count = std::min(batch, data_.test.count() - first);
      forward(data_.test, first, count);
      const std::vector<float> scores = side_.read(scores_, count * data_.classes);
      for (int i = 0; i < count; ++i) {
        const auto row = scores.begin() + i * data_.classes;
        const auto label = static_cast<unsigned char>(data_.test.labels[first + i]);
        if (std::max_element(row, row + data_.classes) - row == label) ++right;
      }
    }
    return static_cast<double>(right) / data_.test.count();
  }

  Side& side_;
  const Dataset& data_;
  int inputs_;
  Layer first_;
  Layer second_;
  Values input_;
  Values middle_;
  Values middle_errors_;
  Values scores_;
};

}  // namespace

void run_training(int gpu, const Dataset& data, int epochs) {
  print_answer("begin", "training");
  if (gpu < 0) {
    OnCpu cpu;
    Network(cpu, data).train(epochs);
    print_figure("threads", cpu.threads());
    return print_pass(msg::threads(cpu.threads()));
  }
  OnGpu device(gpu, data);
  {
    OnCpu cpu;
    require_close(Network(device, data).first_step(), Network(cpu, data).first_step(), 1e-3F);
  }
  Network(device, data).train(epochs);
  print_pass({});
}

}  // namespace gpuready
