#include "machine/snapshot/snapshot.hpp"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "machine/fields.hpp"

namespace gpuready {
namespace {

// Sorted keys make two snapshots comparable line by line.
using Value = nlohmann::json;

constexpr const char* version_key = "gpuready_snapshot";
/// Rules compare entries pairwise, so an endless list would stall them.
constexpr std::size_t longest_list = 4096;

template <typename T>
concept Spelled = requires(const T& value) {
  T::parse(value.str());
};

struct Writer {
  Value object = Value::object();

  template <typename T>
  void operator()(const char* key, T& member) {
    object[key] = write(member);
  }
  template <typename T>
  void word(const char* key, T& member) {
    (*this)(key, member);
  }

  static Value write(std::string& text) { return text; }
  template <typename T>
  static Value write(std::optional<T>& value) {
    return value ? write(*value) : Value();
  }
  template <typename T>
  static Value write(std::vector<T>& list) {
    Value array = Value::array();
    for (auto& element : list) array.push_back(write(element));
    return array;
  }
  template <typename Key, typename T>
  static Value write(std::map<Key, T>& map) {
    Value object = Value::object();
    for (auto& [key, element] : map) object[strf("{}", key)] = write(element);
    return object;
  }
  template <typename T>
  static Value write(T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      return value;
    } else if constexpr (std::is_enum_v<T>) {
      return word_for(value);
    } else if constexpr (Spelled<T>) {
      return value.str();
    } else {
      Writer writer;
      fields(writer, value);
      return std::move(writer.object);
    }
  }
};

/// A value being read, with the way that leads to it. An absent member keeps its default, and an unknown one is
/// passed over, so that members can be added within a version.
struct Reader {
  const Value& value;
  std::string_view name;
  const Reader* parent = nullptr;

  template <typename T>
  void operator()(const char* key, T& member) const {
    if (const auto found = value.find(key); found != value.end()) Reader{*found, key, this}.read(member);
  }
  template <typename T>
  void word(const char* key, T& member) const {
    (*this)(key, member);
  }

  [[nodiscard]] std::string path() const {
    return parent == nullptr ? std::string(name) : parent->path() + (name == "[]" ? "" : ".") + std::string(name);
  }
  void require(bool holds, const char* what) const {
    if (!holds) throw Error(strf("the snapshot is malformed: {} must be {}", path(), what));
  }
  [[nodiscard]] const std::string& text() const {
    require(value.is_string(), "a string");
    return value.get_ref<const std::string&>();
  }

  void read(std::string& out) const { out = text(); }
  void read(bool& out) const {
    require(value.is_boolean(), "true or false");
    out = value.get<bool>();
  }
  template <typename T>
  void read(std::optional<T>& out) const {
    out.reset();
    if (!value.is_null()) read(out.emplace());
  }
  template <typename T>
  void read(std::vector<T>& out) const {
    require(value.is_array() && value.size() <= longest_list, "a list of at most 4096 entries");
    for (const auto& element : value) Reader{element, "[]", this}.read(out.emplace_back());
  }
  template <typename Key, typename T>
  void read(std::map<Key, T>& out) const {
    require(value.is_object() && value.size() <= longest_list, "an object of at most 4096 entries");
    for (const auto& item : value.items()) {
      const Reader entry{item.value(), item.key(), this};
      if constexpr (std::is_same_v<Key, int>) {
        const auto number = leading_number(item.key());
        require(number.has_value(), "keyed by numbers");
        entry.read(out[number.value_or(0)]);
      } else {
        entry.read(out[item.key()]);
      }
    }
  }
  template <typename T>
  void read(T& out) const {
    if constexpr (std::is_arithmetic_v<T>) {
      // Far inside the type's range, so that the rules' arithmetic cannot overflow.
      const double limit = static_cast<double>(std::numeric_limits<T>::max()) / 16;
      require(value.is_number_integer() && value.get<double>() <= limit &&
                  value.get<double>() >= (std::is_signed_v<T> ? -limit : 0),
              "a whole number in range");
      out = value.get<T>();
    } else if constexpr (std::is_enum_v<T>) {
      const auto names = spellings(out);
      const auto index = std::find(names.begin(), names.end(), text()) - names.begin();
      require(index < std::ssize(names), "one of the words that this gpuready knows; a later one may know more");
      out = static_cast<T>(index);
    } else if constexpr (Spelled<T>) {
      const auto parsed = text().empty() ? T() : T::parse(text());
      require(parsed.has_value(), "a version or an architecture");
      out = parsed.value_or(T());
    } else {
      require(value.is_object(), "an object");
      fields(*this, out);
    }
  }
};

Value parse(std::string_view text) {
  if (text.size() > largest_snapshot) throw Error("the snapshot is larger than 16 MiB");
  try {
    return Value::parse(text);
  } catch (const Value::exception& error) {
    throw Error(strf("the snapshot is malformed or cut short: {}", before(after(error.what(), "] "), "; last read")));
  }
}

/// Where the object starts that has a key at the offset `key`.
std::size_t object_start(std::string_view text, std::size_t key) {
  int depth = 0;
  for (std::size_t at = key; at-- > 0;) {
    depth += text[at] == '}' ? 1 : text[at] == '{' ? -1 : 0;
    if (depth < 0) return at;
  }
  return text.find('{') < key ? text.find('{') : key;
}

/// Moves `at` past the JSON value that starts there, and returns it without any Markdown quoting.
std::string take_value(std::string_view text, std::size_t& at) {
  constexpr int deepest = 64;
  // Parsed, a value takes some hundred bytes.
  constexpr int most_values = 500'000;
  std::string json;
  int values = 0;
  int depth = 0;
  bool in_string = false;
  while (at < text.size() && (json.empty() || depth > 0)) {
    const char c = text[at++];
    if (c == '>' && !in_string) continue;
    json.push_back(c);
    if (in_string && c == '\\' && at < text.size()) json.push_back(text[at++]);
    if (c == '"') in_string = !in_string;
    if (!in_string) depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
    if (depth > deepest) throw Error("the snapshot is malformed: it is nested too deeply, past the limit of 64 levels");
    if (!in_string && contains(",[{", {&c, 1}) && ++values > most_values)
      throw Error("the snapshot has more than the limit of 500,000 values");
  }
  return json;
}

}  // namespace

std::string write_snapshot(Snapshot snapshot) {
  const Value document{{"schema", 1},
                       {version_key, snapshot_version},
                       {"program", snapshot.program},
                       {"taken", snapshot.taken},
                       {"machine", Writer::write(snapshot.machine)}};
  return document.dump(1, ' ', true, Value::error_handler_t::replace) + "\n";
}

std::optional<Snapshot> find_snapshot(std::string_view text, std::pair<std::size_t, std::size_t>* place) {
  const std::string marker = strf("\"{}\"", version_key);
  const auto at = text.find(marker);
  if (at == std::string_view::npos) return std::nullopt;
  const std::size_t start = object_start(text, at);
  std::size_t end = start;
  const Value document = parse(take_value(text, end));
  if (contains(text.substr(end), marker)) throw Error("it holds more than one snapshot: put each in a file of its own");
  if (place != nullptr) *place = {start, end};
  const Reader top{document, "snapshot"};
  top.require(document.is_object() && document.contains(version_key), "a JSON object with its version at the top");
  for (const char* key : {version_key, "schema"}) {
    int version = 1;
    top(key, version);
    top.require(version >= 1, "of version 1 or later");
    if (version > snapshot_version)
      throw Error(strf("the snapshot has version {}, which is newer than this gpuready reads ({}): update gpuready",
                       version, snapshot_version));
  }
  for (const char* part : {"system", "gpus", "driver", "toolkits", "python"})
    top.require(document.contains("machine") && document.at("machine").contains(part),
                "complete, with the machine's system, gpus, driver, toolkits and python");
  Snapshot snapshot;
  top("program", snapshot.program);
  top("taken", snapshot.taken);
  top("machine", snapshot.machine);
  return snapshot;
}

}  // namespace gpuready
