#include "verify/check.hpp"

#include <cstdlib>

#include "base/encoding.hpp"
#include "base/format.hpp"

namespace gpuready {
namespace {

using Fault = Check::Fault;
using Status = Check::Status;

void fail_by_end(const ProcessResult& child, Check& check) {
  using End = ProcessResult::End;
  check.status = Status::failed;
  check.fault = child.end == End::timed_out     ? Fault::hang
                : child.end == End::crashed     ? Fault::crash
                : child.end == End::not_started ? Fault::not_started
                                                : Fault::error;
  Strings said = lines(child.errors.empty() ? child.output : child.errors);
  std::erase_if(said, [](const std::string& line) { return line.starts_with(answer_mark) || trim(line).empty(); });
  check.detail = child.end == End::timed_out     ? "it hung, and was stopped at the time limit"
                 : child.end == End::crashed     ? "it crashed with " + child.reason
                 : child.end == End::not_started ? "it could not be started: " + child.reason
                 : said.empty()                  ? strf("it ended with status {}", child.status)
                                                 : printable(trim(said.back()).substr(0, 400));
}

/// Returns whether the line ends the check.
bool take(std::string_view key, const std::string& text, Check& check) {
  if (key == "figure")
    check.figures[std::string(before(text, " "))] = std::strtod(std::string(after(text, " ")).c_str(), nullptr);
  if (key == "code") check.cuda_error = leading_number(text).value_or(0);
  if (key != "pass" && key != "skip" && key != "wrong" && key != "error") return false;
  check.status = key == "pass" ? Status::passed : key == "skip" ? Status::skipped : Status::failed;
  check.fault = key == "wrong" ? Fault::wrong_value : key == "error" ? Fault::error : Fault::none;
  check.detail = text;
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
    if (key == "begin") {
      checks.push_back(model);
      checks.back().name = text;
    }
    open = key == "begin" || (open && !take(key, text, checks.back()));
    if (!checks.empty() && (open || checks.back().failed())) checks.back().gpu = gpu;
    if (!open && !checks.empty() && !checks.back().failed()) checks.back().gpu = model.gpu;
  }
  // A crash on the way out is a fault too, even after the last check has passed.
  if (checks.empty() || (!open && !child.succeeded() && !checks.back().failed())) {
    checks.push_back(model);
    checks.back().name = checks.size() == 1 ? "start" : "exit";
    open = true;
  }
  if (open) fail_by_end(child, checks.back());
  if (checks.back().failed()) checks.back().output = child.errors + "\n" + child.output;
  return checks;
}

void tell_figure(std::string_view name, double value) { tell("figure", strf("{} {}", name, value)); }

}  // namespace gpuready
