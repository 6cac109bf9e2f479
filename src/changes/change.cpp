#include "changes/change.hpp"

#include "base/pattern.hpp"
#include "changes/python/pip.hpp"
#include "changes/words.hpp"

namespace gpuready {
namespace {

/// A field of any kind of change.
struct ChangeField {
  std::string name;
  Strings words;
  /// Nothing for an enum or a bool, which has only values that are accepted.
  std::optional<Matching> rule;
  bool not_empty = false;
};

std::vector<ChangeField> fields_of(const change::AnyChange& any) {
  std::vector<ChangeField> fields;
  const auto add = [&]<typename Field, typename... Tags>(const char* name, const Field& field, const Tags&... tags) {
    fields.push_back({name, field_words(field, tags...), {}, (std::is_same_v<Tags, NotEmpty> || ...)});
    // This does not compile for a text that has no Matching tag.
    if constexpr (!std::is_scalar_v<Field>) fields.back().rule = std::get<Matching>(std::tuple(tags...));
  };
  std::visit([&](const auto& kind) { for_each_field(kind, add); }, any);
  return fields;
}

bool matches_rule(const Matching& rule, const std::string& word) {
  // Compiling an expression takes longer than the rest of a plan.
  thread_local std::map<std::string, Pattern> compiled;
  std::string expression = "^(?:";
  for (const auto piece : rule.pieces) expression += piece;
  return compiled.try_emplace(expression, expression + ")$").first->second.in(word);
}

/// Returns the job for making this change. Throws Error if a field is not accepted.
Job checked_job(const Change& change, Job job) {
  if (const auto fault = change.fault()) throw Error(*fault);
  job.command = change.command();
  return job;
}

}  // namespace

Change Change::from_words(const Strings& words) {
  std::optional<Change> found;
  for_each_kind(std::type_identity<change::AnyChange>(), [&]<typename Kind>(const Kind& /*kind*/) {
    if (words.empty() || words.front() != Kind::form.name) return;
    if (auto kind = parse_words<Kind>(words, 1)) found = std::move(*kind);
  });
  require(found.has_value(), msg::unknown_change(join(words, " ")));
  return *found;
}

Strings Change::words() const {
  Strings all{std::string(form().name)};
  for (const auto& field : fields_of(*any_)) append(all, field.words);
  return all;
}

ChangeForm Change::form() const {
  return std::visit([](const auto& kind) { return kind.form; }, *any_);
}

Strings Change::command() const {
  const auto fields = fields_of(*any_);
  Strings filled;
  for (const auto& word : gpuready::words(form().command)) {
    const auto* field = first_where(fields, [&](const auto& one) { return contains(word, "{" + one.name + "}"); });
    if (field == nullptr) filled.push_back(word);
    for (const auto& value : field == nullptr ? Strings() : field->words)
      filled.push_back(replace_all(word, "{" + field->name + "}", value));
  }
  return filled;
}

std::optional<Message> Change::fault() const {
  for (const auto& field : fields_of(*any_)) {
    if (field.not_empty && field.words.empty()) return msg::value_not_accepted({.change = form().name, .value = ""});
    for (const auto& word : field.rule ? field.words : Strings()) {
      if (!matches_rule(*field.rule, word) || (needs_administrator() && contains(word, "..")))
        return msg::value_not_accepted({.change = form().name, .value = word});
    }
  }
  return std::nullopt;
}

std::optional<Change> Change::package_download() const {
  if (const auto* apt = as<change::AptInstall>()) return change::AptDownload{apt->arguments};
  if (const auto* dnf = as<change::DnfInstall>()) return change::DnfDownload{dnf->arguments};
  if (const auto* zypper = as<change::ZypperInstall>()) return change::ZypperDownload{zypper->arguments};
  if (const auto* pacman = as<change::PacmanInstall>()) return change::PacmanDownload{pacman->arguments};
  return std::nullopt;
}

const std::string* Change::pip_python() const {
  if (const auto* kind = as<change::EnsurePip>()) return &kind->python;
  if (const auto* kind = as<change::PipInstall>()) return &kind->python;
  if (const auto* kind = as<change::PipAdd>()) return &kind->python;
  if (const auto* kind = as<change::PipBuild>()) return &kind->python;
  return is<change::PipUninstall>() ? &as<change::PipUninstall>()->python : nullptr;
}

void Change::make(const Job& job) const {
  const auto make_kind = [checked = checked_job(*this, job)]<typename Kind>(const Kind& kind) {
    if constexpr (requires { Kind::only_runs_command; }) {
      checked.run_without_undo();
    } else {
      kind.make(checked);
    }
  };
  std::visit(make_kind, *any_);
}

bool Change::fetch(const Job& job) const {
  const auto fetch_kind = [checked = checked_job(*this, job)](const auto& kind) {
    if constexpr (requires { kind.fetch(job); }) return kind.fetch(checked);
    return false;
  };
  return std::visit(fetch_kind, *any_);
}

void Change::commit(const Job& job) const {
  if (pip_python() == nullptr) return make(job);
  commit_stage(checked_job(*this, job), job.path(*pip_python()));
}

}  // namespace gpuready
