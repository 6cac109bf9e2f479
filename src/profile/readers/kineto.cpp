// The traces of PyTorch's profiler.
#include <istream>
#include <streambuf>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/list.hpp"
#include "json/events.hpp"
#include "msg/profile.hpp"
#include "profile/readers/readers.hpp"

namespace gpuready {
namespace {

/// PyTorch writes names into its JSON as they are, so bytes that JSON forbids are replaced on the way.
class RepairedText : public std::streambuf {
 public:
  explicit RepairedText(TextStream& text) : text_(text) {}

  void value_ended() { unended_ = 0; }
  [[nodiscard]] bool exhausted() const { return piece_.empty(); }

 private:
  int_type underflow() override {
    if (unended_ > TextStream::longest_line) throw Error(msg::value_too_long(format_size(TextStream::longest_line)));
    piece_ = text_.next();
    unended_ += piece_.size();
    const bool foreign = !is_utf8(piece_);
    for (char& c : piece_) {
      const auto byte = static_cast<unsigned char>(c);
      if (byte < ' ' && c != '\n') c = ' ';
      if (byte >= 0x80 && foreign) c = '?';
    }
    setg(piece_.data(), piece_.data(), piece_.data() + piece_.size());
    return piece_.empty() ? traits_type::eof() : traits_type::to_int_type(piece_.front());
  }

  TextStream& text_;
  std::string piece_;
  std::size_t unended_ = 0;
};

/// The wanted keys of an event or a GPU, with its `args` among its own. A list's elements are joined by blanks.
class Fields {
 public:
  Fields() {
    for (const char* key : {"ph", "cat", "name", "pid", "tid", "ts", "dur", "device", "stream", "correlation", "grid",
                            "block", "registers per thread", "bytes", "id", "numSms", "warpSize"})
      values_.try_emplace(key);
  }

  void clear() {
    for (auto& entry : values_) entry.second.clear();
  }

  void add(const std::string& key, std::string_view value) {
    const auto found = values_.find(key);
    if (found != values_.end() && found->second.size() < TextStream::longest_line)
      found->second.append(found->second.empty() ? "" : " ").append(value);
  }

  const std::string& operator[](const char* key) const { return values_.find(key)->second; }
  /// Returns a key's number, or 0. An old trace has "stream 7" for 7.
  [[nodiscard]] std::int64_t number(const char* key) const {
    const std::string_view text = (*this)[key];
    return parse_scaled(text.substr(text.rfind(' ') + 1), 0).value_or(0);
  }

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

std::optional<Event::Kind> kind_of(const std::string& category) {
  if (category == "kernel") return Event::Kind::kernel;
  if (category.ends_with("memcpy") || category.ends_with("memset")) return Event::Kind::copy;
  if (category == "cuda_runtime" || category == "cuda_driver" || category == "runtime") return Event::Kind::api;
  return category == "user_annotation" ? std::optional(Event::Kind::nvtx) : std::nullopt;
}

class KinetoReader final : public JsonEvents {
 public:
  KinetoReader(RepairedText& text, const Listener& listener) : text_(text), listener_(listener) {}

  Recording recording{.tool = "PyTorch"};
  bool is_trace = false;

  void scalar(Json::Kind kind, std::string_view text) override {
    text_.value_ended();
    if (depth_ >= record) fields_.add(key_, kind == Json::Kind::boolean ? "" : text);
  }

  void key(std::string_view name) override {
    if (depth_ == 1) section_ = name;
    is_trace = is_trace || section_ == "traceEvents";
    // `args` may have a name of its own.
    key_ = depth_ == record || (depth_ == record + 1 && name != "name") ? name : "";
  }

  void open(Json::Kind /*kind*/) override {
    if (++depth_ == record) fields_.clear();
    if (depth_ > deepest) throw Error(msg::json_too_deep(deepest));
  }

  void close(Json::Kind kind) override {
    if (depth_-- != record || kind != Json::Kind::object) return;
    if (section_ == "traceEvents" && fields_["ph"] == "X") take_event();
    if (section_ == "deviceProperties")
      recording.gpus[static_cast<int>(fields_.number("id"))] = {
          fields_["name"], static_cast<int>(fields_.number("numSms")), fields_.number("warpSize") == 64 ? 64 : 32};
  }

 private:
  /// The depth of an event's own keys.
  static constexpr int record = 3;
  static constexpr int deepest = 1000;

  void take_event() {
    const auto kind = kind_of(lower(fields_["cat"]));
    const auto start = kind ? parse_scaled(fields_["ts"], 3) : std::nullopt;
    if (!kind || !start) return;
    const std::string& name = fields_["name"];
    Event event{.kind = *kind,
                .name = recording.names.add(*kind == Event::Kind::copy ? copy_name_in(name) : name),
                .start = *start,
                .end = *start + parse_scaled(fields_["dur"], 3).value_or(0),
                .correlation = fields_.number("correlation")};
    event.track = fields_.number(event.on_gpu() && !fields_["stream"].empty() ? "stream" : "tid");
    if (event.on_gpu()) {
      event.device = static_cast<int>(fields_.number(fields_["device"].empty() ? "pid" : "device"));
      event.grid = Shape::parse(fields_["grid"]);
      event.block = Shape::parse(fields_["block"]);
      event.registers = static_cast<int>(fields_.number("registers per thread"));
      event.bytes = fields_.number("bytes");
      event.pageable = *kind == Event::Kind::copy && contains(name, "Pageable");
    }
    listener_.take(event);
  }

  RepairedText& text_;
  const Listener& listener_;
  int depth_ = 0;
  std::string section_;
  std::string key_;
  Fields fields_;
};

}  // namespace

std::optional<Recording> read_kineto(TextStream& text, const Listener& listener) {
  RepairedText repaired(text);
  std::istream stream(&repaired);
  KinetoReader reader(repaired, listener);
  const auto fault = stream_json(stream, reader);
  if (!reader.is_trace) return std::nullopt;
  if (!fault) return std::move(reader.recording);
  throw Error(repaired.exhausted() ? msg::trace_cut() : msg::trace_damaged(fault->position));
}

}  // namespace gpuready
