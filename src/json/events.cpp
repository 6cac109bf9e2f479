#include "json/events.hpp"

#include <charconv>
#include <istream>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "msg/json.hpp"

namespace gpuready {
namespace {

using Kind = Json::Kind;

/// An iterator that counts lines, which the parser's events do not tell.
struct LineCounter {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  reference operator*() const { return *at; }
  LineCounter& operator++() {
    // A number ends only when the next character has been read, and that may be a line end.
    if (*at == '\n') ++lines_begun;
    if (*at != '\n') *line = lines_begun;
    ++at;
    return *this;
  }
  bool operator==(const LineCounter& other) const { return at == other.at; }

  const char* at;
  int* line = nullptr;
  int lines_begun = 1;
};

/// The interface that nlohmann's sax_parse() calls.
struct SaxAdapter {
  JsonEvents& events;
  std::optional<JsonFault> fault;

  bool null() { return scalar(Kind::null, ""); }
  bool boolean(bool value) { return scalar(Kind::boolean, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return scalar(Kind::integer, std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return scalar(Kind::integer, std::to_string(value)); }
  bool number_float(double /*rounded*/, const std::string& digits) { return scalar(Kind::number, digits); }
  bool string(std::string& text) { return scalar(Kind::text, text); }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return true; }
  bool key(std::string& name) { return forward(&JsonEvents::key, name); }
  bool start_object(std::size_t /*size*/) { return forward(&JsonEvents::open, Kind::object); }
  bool start_array(std::size_t /*size*/) { return forward(&JsonEvents::open, Kind::list); }
  bool end_object() { return forward(&JsonEvents::close, Kind::object); }
  bool end_array() { return forward(&JsonEvents::close, Kind::list); }
  bool parse_error(std::size_t position, const std::string& /*token*/, const std::exception& error) {
    const std::string_view what = before(error.what(), "; last read");
    fault = {position, std::string(after(what, contains(what, " - ") ? " - " : "] "))};
    return false;
  }

  bool scalar(Kind kind, std::string_view text) { return forward(&JsonEvents::scalar, kind, text); }
  bool forward(auto event, const auto&... arguments) {
    (events.*event)(arguments...);
    return true;
  }
};

template <typename Number>
Number number_of(std::string_view digits) {
  Number number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

class ValueBuilder final : public JsonEvents {
 public:
  explicit ValueBuilder(const JsonBounds& bounds) : bounds_(bounds) {}

  [[nodiscard]] const Json& result() const { return open_.front().items.front(); }

  void scalar(Kind kind, std::string_view text) override {
    if (kind == Kind::text) return add(text);
    if (kind == Kind::boolean) return add(text == "true");
    if (kind == Kind::number) return add(number_of<double>(text));
    if (kind == Kind::null) return add({});
    add(text.starts_with('-') ? Json(number_of<std::int64_t>(text)) : Json(number_of<std::uint64_t>(text)));
  }
  void key(std::string_view name) override { open_.back().fields.emplace_back(name, Json()); }
  void open(Kind /*kind*/) override {
    if (open_.size() > bounds_.depth) throw Error(msg::too_deep(bounds_.depth));
    open_.emplace_back();
  }
  void close(Kind kind) override {
    Open done = std::move(open_.back());
    open_.pop_back();
    add(kind == Kind::list ? Json::array(std::move(done.items)) : Json::keyed(std::move(done.fields)));
  }

 private:
  struct Open {
    std::vector<Json> items;
    Json::Fields fields;
  };

  void add(Json value) {
    if (++count_ > bounds_.values) throw Error(msg::too_many_values(bounds_.values));
    Open& parent = open_.back();
    (parent.fields.empty() ? parent.items.emplace_back() : parent.fields.back().second) = std::move(value);
  }

  JsonBounds bounds_;
  std::vector<Open> open_{1};
  std::size_t count_ = 0;
};

}  // namespace

std::optional<JsonFault> stream_json(std::string_view text, JsonEvents& events) {
  SaxAdapter adapter{events};
  nlohmann::json::sax_parse(LineCounter{text.data(), &events.line}, LineCounter{text.data() + text.size()}, &adapter);
  return adapter.fault;
}

std::optional<JsonFault> stream_json(std::istream& stream, JsonEvents& events) {
  SaxAdapter adapter{events};
  nlohmann::json::sax_parse(stream, &adapter);
  return adapter.fault;
}

Json Json::parse(std::string_view text, const JsonBounds& bounds) {
  ValueBuilder builder(bounds);
  if (const auto fault = stream_json(text, builder))
    throw Error(msg::bad_syntax({.line = builder.line, .reason = fault->reason}));
  return builder.result();
}

std::optional<Json> Json::try_parse(std::string_view text, const JsonBounds& bounds) try {
  return parse(text, bounds);
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace gpuready
