// Finds the products that a GPU's name can mean, as people and drivers spell it.
#include <array>
#include <tuple>

#include "base/pattern.hpp"
#include "knowledge/gpus.hpp"

namespace gpuready {
namespace {

using namespace std::string_view_literals;

constexpr std::array brands{"geforce"sv, "tesla"sv, "quadro"sv, "gtx"sv, "rtx"sv, "gt"sv, "hgx"sv, "jetson"sv};
/// People leave these out, although they are all that tells an RTX 6000 Ada from a Quadro RTX 6000.
constexpr std::array generations{"ada"sv, "blackwell"sv, "pro"sv, "pascal"sv};

/// A name's words in lower case.
struct NameWords {
  /// The brand and the model: "rtx", "4070", "ti".
  Strings model;
  /// Memory and packaging: "80gb", "sxm4", "laptop".
  Strings details;
};

/// "RTX 4070 Ti 12GB" for "NVIDIA RTX4070Ti 12 GB".
std::string with_standard_spacing(std::string_view name) {
  static const Pattern vendor(R"((?i)^\s*nvidia[\s_-]+)");
  static const Pattern joined(R"((?i)\b(rtx|gtx|gt)(a?\d))");
  static const Pattern suffixed(R"((?i)(\d)(ti|super)(super)?\b)");
  static const Pattern size(R"((?i)\b(\d+) (gb)\b)");
  const auto spaced = [](const Match& match) { return join(words(join(match.groups, " ")), " "); };
  const std::string text = suffixed.replace(joined.replace(join(words(name), " "), spaced), spaced);
  return vendor.replace(size.replace(text, [](const Match& match) { return join(match.groups, ""); }),
                        [](const Match&) { return ""; });
}

NameWords words_of_name(std::string_view name) {
  static const Pattern word(R"(max-?q|rev\.? \w|[a-z0-9]+)");
  static const Pattern filler("^(?:nvidia|gpu|generation|with|design|edition)$");
  static const Pattern detail(
      R"(^(?:laptop|mobile|max.*|rev.*|oem|pcie|nvl|sxm.*|hbm.*|3e|ac|lc|active|server|workstation|mig|\d+gb?|\d\d?[qc])$)");
  const std::string text = lower(with_standard_spacing(name));
  NameWords result;
  for (const auto& match : word.all(text, 64)) {
    const std::string one = text.substr(match.start, match.end - match.start);
    if (!filler.in(one)) add_once(detail.in(one) ? result.details : result.model, one);
  }
  return result;
}

bool has_digit(const std::string& word) { return any_of(word, is_digit); }

int count_missing(const Strings& wanted, const Strings& present) {
  return static_cast<int>(std::count_if(wanted.begin(), wanted.end(), [&](const auto& w) { return !has(present, w); }));
}

/// How far a product's model is from the one asked for; nothing if it is another model. 0 is its full name, and 1 lacks
/// only a brand or a generation.
std::optional<int> model_distance(const Strings& asked, const Strings& product, bool names_several) {
  // "RTX", "Ti" or "Ada" alone names no product.
  if (all_of(asked, [](const std::string& word) { return has(brands, word); }) ||
      (any_of(product, has_digit) && !any_of(asked, has_digit)))
    return std::nullopt;
  int distance = 0;
  for (const auto& word : asked) {
    if (has(product, word)) continue;
    if (word != "tesla" && word != "quadro" && word != "geforce") return std::nullopt;
    distance += 100;
  }
  bool shortened = false;
  for (const auto& word : product) {
    if (has(asked, word) || word == "geforce" || (names_several && (has_digit(word) || word == "gt"))) continue;
    shortened = true;
    if (!has(brands, word) && !has(generations, word)) distance += 2;
  }
  return distance + (shortened ? 1 : 0);
}

/// The name as it was typed, with the product's brand in front. It gains no memory size, Ti or Laptop.
std::string typed_name_with_brand(std::string_view typed, const NameWords& asked, const std::string& product) {
  std::string name = with_standard_spacing(typed);
  if (name == lower(name)) {
    for (char& c : name) c = is_letter(c) ? static_cast<char>(c - 'a' + 'A') : c;
  }
  std::string brand;
  for (const auto& word : words(product)) {
    if (!has(brands, lower(word)) || has(asked.model, lower(word)) || lower(word) == "hgx") break;
    brand += word + " ";
  }
  return has(asked.model, "tesla") || has(asked.model, "quadro") ? name : brand + name;
}

struct NameMatch {
  const Product* product;
  int distance;
  /// Details that were asked for and that it lacks, and words of its own that were not asked for.
  int lacking;
  int extra;
};

/// The products at the least distance, the likeliest first.
std::vector<NameMatch> nearest_products(const NameWords& asked, const std::vector<Product>& products) {
  const auto* number = first_where(asked.model, has_digit);
  std::vector<NameMatch> matches;
  for (const auto& product : products) {
    if (number != nullptr && !contains(lower(product.name), *number)) continue;
    const NameWords own = words_of_name(product.name);
    if (const auto distance = model_distance(asked.model, own.model, contains(product.name, "/")))
      matches.push_back({&product, *distance, count_missing(asked.details, own.details),
                         count_missing(own.details, asked.details) + count_missing(own.model, asked.model)});
  }
  std::stable_sort(matches.begin(), matches.end(), [](const NameMatch& a, const NameMatch& b) {
    return std::tuple(a.distance, a.lacking, a.extra) < std::tuple(b.distance, b.lacking, b.extra);
  });
  std::erase_if(matches, [least = matches.empty() ? 0 : matches.front().distance](const NameMatch& match) {
    return match.distance > least;
  });
  return matches;
}

}  // namespace

std::vector<Product> GpuTable::find(std::string_view name) const {
  const NameWords asked = words_of_name(name);
  std::vector<NameMatch> matches = nearest_products(asked, preferred);
  if (matches.empty() || matches.front().distance > 1) matches = nearest_products(asked, products_);
  if (matches.empty()) return {};
  // Details settle which card is meant only in a full name, as in "GT 630 OEM".
  const NameMatch best = matches.front();
  std::vector<Product> products;
  for (const auto& match : matches) {
    const auto same = [&](const Product& held) { return held.capability == match.product->capability; };
    if ((best.distance > 0 || match.lacking == best.lacking) && !any_of(products, same))
      products.push_back(*match.product);
  }
  if (products.size() > 1) return products;
  const NameWords own = words_of_name(best.product->name);
  const bool same_variant =
      best.lacking == 0 && own.details.size() == asked.details.size() &&
      all_of(own.model, [&](const auto& word) { return has(asked.model, word) || has(brands, word); });
  if (!same_variant || contains(best.product->name, "/"))
    products.front().name = typed_name_with_brand(name, asked, best.product->name);
  return products;
}

std::vector<MemorySize> GpuMemoryTable::sizes_of(std::string_view name) const {
  // These never tell two models apart.
  const Strings needless = words("geforce tesla quadro hgx blackwell lite hash rate gddr6x refresh");
  NameWords own = words_of_name(name);
  std::erase_if(own.model, [&](const std::string& word) { return has(needless, word); });
  const bool max_q = any_of(own.details, [](const std::string& word) { return word.starts_with("max"); });
  if (has(own.details, "laptop") || has(own.details, "mobile") || (max_q && !has(own.model, "pro")))
    own.model.emplace_back("laptop");
  if (has(own.details, "nvl")) own.model.emplace_back("nvl");
  std::vector<MemorySize> found = sizes;
  std::erase_if(found, [model = join(own.model, " ")](const MemorySize& size) { return !has(size.names, model); });
  return found;
}

std::optional<std::uint64_t> GpuTable::memory_in_name(std::string_view name) const {
  static const Pattern size(R"(^\d{1,4}gb$)");
  std::optional<std::uint64_t> bytes;
  // The last size is that of a MIG instance, as in "A100-SXM4-40GB MIG 1g.5gb".
  for (const auto& word : words_of_name(name).details) {
    if (size.in(word)) bytes = parse_number(before(word, "gb")).value_or(0) << 30U;
  }
  return matches_any(named_for_cpu_memory, lower(name)) ? std::nullopt : bytes;
}

}  // namespace gpuready
