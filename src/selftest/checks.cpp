#include "selftest/checks.hpp"

#include "base/path.hpp"
#include "host/system.hpp"

namespace gpuready {

void Comparison::add(const MessageValue& what, const MessageValue& ours, const MessageValue& theirs, bool same) {
  const auto shown = [](const MessageValue& value) { return value.message.empty() ? msg::no_value() : value.message; };
  const Message item =
      same ? msg::same_value({.value = theirs, .what = what})
           : msg::values_disagree({.ours = shown(ours), .theirs = shown(theirs), .what = what, .witness = witness_});
  Message& list = same ? same_ : different_;
  list = list.empty() ? item : msg::next_item({.item = item, .items = list});
}

void Comparison::add_version(const MessageValue& what, const std::optional<Version>& ours, std::string_view theirs) {
  const auto other = Version::parse_prefix(theirs);
  if (other)
    add(what, ours ? ours->str() : "", *other, ours && ours->first(other->size()) == other->first(ours->size()));
}

SelftestCheck Comparison::result() const {
  if (same_.empty() && different_.empty()) throw SkipCheck{msg::nothing_to_compare(witness_)};
  return different_.empty() ? agreed(same_) : disagreed(different_);
}

Message describe_end(const ProcessResult& result) {
  const Strings said = lines(result.errors.empty() ? result.output : result.errors);
  const Message end = result.reason.empty() ? msg::ended_with_status(result.status) : msg::ended_with(result.reason);
  return said.empty() ? end : msg::with_detail({.detail = trim(said.back()).substr(0, 300), .subject = end});
}

Json json_answer(const ProcessResult& result) {
  const auto answer = Json::try_parse(result.output);
  if (!answer || answer->contains("error")) throw Error(describe_end(result));
  return *answer;
}

std::string text_of(const Json& value) {
  const bool plain = value.kind() == Json::Kind::text || value.kind() == Json::Kind::null;
  return plain ? value.text() : std::string(trim(value.line()));
}

std::string capability_text(const Gpu& gpu) { return gpu.capability ? gpu.capability->str() : ""; }

std::vector<Gpu> described_gpus(const Machine& machine) {
  std::vector<Gpu> gpus = machine.gpus.value_or(std::vector<Gpu>());
  std::erase_if(gpus, [](const Gpu& gpu) { return gpu.uuid.empty() && !gpu.mode && !gpu.ordinal && !gpu.lost; });
  return gpus;
}

void SelftestRun::group(const std::string& name, const std::function<void()>& work) try {
  work();
} catch (const SkipCheck& skipped) {
  skip(name, skipped.reason);
} catch (const Error& error) {
  checks.push_back({SelftestCheck::Result::disagreed, error.message(), {}, name});
}

void SelftestRun::check(const std::string& name, Basis basis, const std::function<SelftestCheck()>& judge) {
  group(name, [&] {
    SelftestCheck judged = judge();
    judged.name = name;
    judged.replayable = basis == Basis::raw_answers;
    checks.push_back(std::move(judged));
  });
}

void SelftestRun::group_on_gpu(const std::string& name, const std::function<void()>& work) {
  gpus.empty() ? skip(name, why_no_gpu) : group(name, work);
}

const Gpu& SelftestRun::first_gpu() const {
  if (gpus.empty()) throw SkipCheck{why_no_gpu};
  return gpu(gpus.front());
}

void SelftestRun::require_sample() const {
  if (!sample_runs) throw SkipCheck{gpus.empty() ? why_no_gpu : msg::sample_not_run()};
}

const Gpu& SelftestRun::gpu(int number) const {
  const auto& all = evidence.facts().gpus;
  const Gpu* found = all ? first_where(*all, [&](const Gpu& one) { return one.ordinal == number; }) : nullptr;
  if (found == nullptr) throw Error(msg::snapshot_lacks_gpu(number));
  return *found;
}

Strings SelftestRun::on_first_gpu() const { return {only_visible(evidence.machine(), {*first_gpu().ordinal})}; }

Strings SelftestRun::with_python(Strings arguments) const {
  const auto& python = evidence.machine().python;
  if (python && !python->interpreter.empty())
    arguments.insert(arguments.begin() + 1, {"--python", python->interpreter});
  return arguments;
}

std::string SelftestRun::scratch_file(const std::string& name) const {
  return native_path(join_path(evidence.scratch().path(), name));
}

bool SelftestRun::have_passed(const std::function<bool(const Check&)>& counted) const {
  return any_of(verified, [&](const Check& one) { return counted(one) && one.passed(); }) &&
         !any_of(verified, [&](const Check& one) { return counted(one) && one.failed(); });
}

DriverAnswer SelftestRun::driver_answer(DriverApi api) const {
  const std::string name = api == DriverApi::cuda ? "cuda" : "nvml";
  return DriverAnswer::parse(evidence.run_own(name, {std::string(driver_query_argument), name}, 40s));
}

}  // namespace gpuready
