#include "verify/dataset.hpp"

#include <algorithm>
#include <random>
#include <tuple>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "binary/gzip.hpp"
#include "host/files/file_system.hpp"
#include "msg/verify.hpp"

namespace gpuready {
namespace {

constexpr std::size_t largest_file = 1U << 30U;

struct IdxFile {
  std::string path;
  std::vector<std::uint64_t> sizes;
  std::string values;
};

/// The format is two zero bytes, the type, the number of dimensions, each one's big-endian size, and the values.
IdxFile read_idx(const std::string& path, std::size_t dimensions) try {
  const auto source = FileSystem().open(path);
  Unpacker unpacker(*source);
  IdxFile file{path};
  std::string& bytes = file.values;
  const auto read_past = [&](std::size_t size) {
    for (std::string more; bytes.size() <= size && !(more = unpacker.next()).empty();) bytes += more;
  };
  const std::size_t header = 4 + 4 * dimensions;
  read_past(header);
  if (bytes.empty()) throw Error(msg::idx_empty());
  if (bytes.size() < header || u16(bytes, 0) != 0) throw Error(msg::not_idx());
  if (u8(bytes, 2) != 8) throw Error(msg::idx_not_bytes());
  if (const std::size_t found = u8(bytes, 3); found != dimensions)
    throw Error(dimensions == 1 ? msg::label_dimensions(found) : msg::image_dimensions(found));
  double count = 1;
  for (std::size_t at = 4; at < header; at += 4) {
    file.sizes.push_back(u8(bytes, at) << 24U | u8(bytes, at + 1) << 16U | u8(bytes, at + 2) << 8U | u8(bytes, at + 3));
    count *= static_cast<double>(file.sizes.back());
  }
  const std::string promised = strf("{:.0f}", count);
  if (count > largest_file) throw Error(msg::idx_too_large(promised));
  const std::size_t size = header + static_cast<std::size_t>(count);
  read_past(size);
  if (bytes.size() > size) throw Error(msg::idx_too_long(promised));
  if (bytes.size() < size) throw Error(msg::idx_too_short({.found = bytes.size() - header, .promised = promised}));
  if (count == 0) throw Error(msg::idx_no_values());
  file.values.erase(0, header);
  return file;
} catch (const Error& error) {
  throw Error(msg::cannot_use_file({.path = path, .reason = error.message()}));
}

Dataset::Part read_part(const std::string& directory, const Strings& prefixes, Dataset& data) {
  const auto find = [&](const std::string& kind) {
    for (const auto& prefix : prefixes) {
      for (const auto& path : FileSystem().glob(directory, strf("*{}-{}*ubyte*", prefix, kind))) {
        if (!FileSystem().is_directory(path)) return path;
      }
    }
    const std::string name = strf("{}-{}-idx{}-ubyte", prefixes[0], kind, kind == "images" ? 3 : 1);
    throw Error(msg::data_file_missing({.directory = directory, .name = name}));
  };
  constexpr std::uint64_t longest_side = 256;
  IdxFile images = read_idx(find("images"), 3);
  IdxFile labels = read_idx(find("labels"), 1);
  if (images.sizes[0] != labels.sizes[0])
    throw Error(msg::counts_differ(
        {.image_file = images.path, .images = images.sizes[0], .label_file = labels.path, .labels = labels.sizes[0]}));
  if (std::max(images.sizes[1], images.sizes[2]) > longest_side) throw Error(msg::images_too_large(images.path));
  const std::pair<int, int> size(images.sizes[1], images.sizes[2]);
  if (data.height != 0 && size != std::pair(data.height, data.width)) throw Error(msg::sizes_differ(images.path));
  std::tie(data.height, data.width) = size;
  for (const char label : labels.values) data.classes = std::max(data.classes, static_cast<unsigned char>(label) + 1);
  return {std::move(images.values), std::move(labels.values)};
}

/// Puts the images in a fixed random order, since a file may be sorted by class.
void shuffle(Dataset::Part& part, std::ptrdiff_t pixels) {
  std::mt19937 random(8);
  for (std::ptrdiff_t i = part.count() - 1; i > 0; --i) {
    const auto other = static_cast<std::ptrdiff_t>(random() % i);
    std::swap(part.labels[i], part.labels[other]);
    std::swap_ranges(part.images.begin() + i * pixels, part.images.begin() + (i + 1) * pixels,
                     part.images.begin() + other * pixels);
  }
}

}  // namespace

Dataset read_idx_directory(const Environment& environment, const std::string& typed) {
  const std::string directory = normal_path(environment.absolute(typed));
  if (!FileSystem().list(directory)) throw Error(msg::data_not_a_directory(typed));
  Dataset data;
  data.train = read_part(directory, {"train"}, data);
  data.test = read_part(directory, {"t10k", "test"}, data);
  if (data.train.count() < Dataset::batch)
    throw Error(msg::too_few_images({.directory = typed, .found = data.train.count(), .least = Dataset::batch}));
  if (data.classes < 2) throw Error(msg::one_class(typed));
  shuffle(data.train, data.pixels());
  return data;
}

Dataset generate_dataset(int count) {
  constexpr int side = 28;
  constexpr int classes = 10;
  constexpr int stroke = 60;
  std::mt19937 random(9);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  std::vector<std::vector<std::pair<int, int>>> strokes(classes);
  for (auto& points : strokes) {
    points = {{4 + below(20), 4 + below(20)}};
    while (points.size() < stroke)
      points.emplace_back(std::clamp(points.back().first + below(5) - 2, 1, side - 2),
                          std::clamp(points.back().second + below(5) - 2, 1, side - 2));
  }
  const auto draw = [&](int images) {
    Dataset::Part part;
    for (int i = 0; i < images; ++i) {
      std::string image(side * side, '\0');
      for (char& pixel : image) pixel = static_cast<char>(below(8) == 0 ? below(256) : 0);
      const int label = below(classes);
      const int shift = (below(3) - 1) * side + below(3) - 1;
      for (const auto& [x, y] : strokes[label]) image[y * side + x + shift] = static_cast<char>(128 + below(128));
      part.images += image;
      part.labels.push_back(static_cast<char>(label));
    }
    return part;
  };
  return {side, side, classes, draw(count), draw(std::max(count / 6, Dataset::batch))};
}

Strings store_dataset(const Dataset& data, const ScratchDirectory& directory) {
  for (const auto& [name, part] : {std::pair("train", &data.train), std::pair("test", &data.test)}) {
    static_cast<void>(directory.write(strf("{}-images", name), part->images));
    static_cast<void>(directory.write(strf("{}-labels", name), part->labels));
  }
  return {directory.path(), std::to_string(data.height), std::to_string(data.width), std::to_string(data.classes)};
}

Dataset load_dataset(const std::string& directory, int height, int width, int classes) {
  const auto read = [&](const std::string& part) -> Dataset::Part {
    const std::string path = join_path(directory, part);
    return {FileSystem().read_bytes(path + "-images", largest_file).value(),
            FileSystem().read_bytes(path + "-labels", largest_file).value()};
  };
  return {height, width, classes, read("train"), read("test")};
}

}  // namespace gpuready
