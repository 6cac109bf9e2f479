#include "verify/check.hpp"

#include <cstdlib>

#include "base/credentials.hpp"
#include "base/encoding.hpp"
#include "base/format.hpp"
#include "base/pattern.hpp"
#include "msg/verify.hpp"

namespace gpuready {
namespace {

using Fault = Check::Fault;
using Status = Check::Status;

/// Returns how a child failed that did not end its check.
std::pair<Fault, Message> fault_of(const ProcessResult& child) {
  using End = ProcessResult::End;
  if (child.end == End::timed_out) return {Fault::hang, msg::hung()};
  if (child.end == End::crashed) return {Fault::crash, msg::crashed(child.reason)};
  if (child.end == End::not_started) return {Fault::not_started, msg::not_started(child.reason)};
  Strings said = lines(child.errors.empty() ? child.output : child.errors);
  std::erase_if(said, [](const std::string& line) { return line.starts_with(answer_mark) || trim(line).empty(); });
  if (said.empty()) return {Fault::error, msg::ended_with_status(child.status)};
  return {Fault::error, verbatim(printable(trim(said.back()).substr(0, 400)))};
}

/// Returns the DETAIL that ends a check. Text that is neither a known id nor a stored message stays as it is.
Message read_detail(const std::string& text) {
  Strings parts = words(text);
  parts.resize(std::max<std::size_t>(parts.size(), 3));
  const std::string& id = parts[0];
  if (id == "values_wrong") return msg::values_wrong({.count = parts[2], .wrong = parts[1]});
  if (id == "result_on_gpu") return msg::result_on_gpu(parts[1]);
  for (const Message& known :
       {msg::result_on_cpu(), msg::gpu_not_listed(), msg::with_cudnn(), msg::without_cudnn(), msg::no_convolution(),
        msg::no_gradients(), msg::only_on_gpu(), msg::only_imported(), msg::only_finds_gpu()}) {
    if (known.id() == "verify." + id) return known;
  }
  // What programs/sample.cu prints.
  if (text.ends_with(" values are right")) return msg::values_right({.count = parts[2], .right = id});
  return parse_answer_message(text);
}

/// Returns a child's output for a person to read, with each DETAIL in English.
std::string readable(const std::string& output) {
  static const Pattern ending(strf(R"(({}(?:pass|skip|wrong|error) )([^\r\n]+))", answer_mark));
  return ending.replace(output,
                        [](const Match& line) { return line.groups[0] + read_detail(line.groups[1]).english(); });
}

/// Adds a line of the child's to the open check, and returns whether it ends that check.
bool take(std::string_view key, const std::string& text, Check& check) {
  if (key == "figure")
    check.figures[std::string(before(text, " "))] = std::strtod(std::string(after(text, " ")).c_str(), nullptr);
  if (key == "code") check.error_code = leading_number(text).value_or(0);
  if (key == "code" && contains(text, " ")) check.error_source = after(text, " ");
  if (key == "wrong") check.fault = Fault::wrong_value;
  if (key == "error") check.fault = Fault::error;
  if (check.fault == Fault::none && key != "pass" && key != "skip") return false;
  if (key != "skip") check.status = key == "pass" ? Status::passed : Status::failed;
  check.detail = read_detail(text);
  return true;
}

}  // namespace

Checks read_checks(const ProcessResult& child, const Check& model) {
  Checks checks;
  std::optional<int> gpu = model.gpu;
  bool open = false;
  for (const auto& line : lines(child.output)) {
    const auto key = before(after(line, answer_mark), " ");
    const std::string text(trim(after(after(line, answer_mark), " ")));
    if (key == "gpu") gpu = leading_number(text);
    if (key == "begin") checks.emplace_back(model).name = text;
    open = key == "begin" || (open && !take(key, text, checks.back()));
    if (!checks.empty()) checks.back().gpu = open || checks.back().failed() ? gpu : model.gpu;
  }
  // A crash on the way out is a fault too, even after the last check has passed.
  if (checks.empty() || (!open && !child.succeeded() && !checks.back().failed())) {
    checks.push_back(model);
    checks.back().name = checks.size() == 1 ? "start" : "exit";
    open = true;
  }
  if (open) {
    checks.back().status = Status::failed;
    std::tie(checks.back().fault, checks.back().detail) = fault_of(child);
  }
  if (checks.back().failed()) checks.back().output = child.errors + "\n" + readable(child.output);
  return checks;
}

std::string log_line(const Check& check) {
  Strings parts;
  map_verbatim(check.detail, [&](const std::string& text) { return parts.emplace_back(text); });
  // In one of the forms that data/errors.toml knows.
  if (check.error_code != 0) parts.push_back(strf("{} error {}", check.error_source, check.error_code));
  return join(parts, " ");
}

}  // namespace gpuready
