#include <algorithm>

#include "apply/run.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "cli/changing.hpp"
#include "cli/prepared.hpp"

namespace gpuready {
namespace {

int number_of(const Journal& journal) { return leading_number(journal.run).value_or(0); }

std::string title_of(const Journal& journal) {
  const std::string time(after(journal.run, "-"));
  const std::string day =
      time.size() < 8 ? "" : strf("{}-{}-{}", time.substr(0, 4), time.substr(4, 2), time.substr(6, 2));
  return strf("{} on {}, in {}", journal.purpose, day, journal.directory);
}

Json journal_json(const Journal& journal) {
  const auto entry = [](const Journal::Entry& step) {
    return Json::object({{"summary", step.summary}, {"state", step.state}});
  };
  return Json::object({{"number", number_of(journal)},
                       {"run", journal.run},
                       {"arguments", journal.arguments},
                       {"folder", journal.directory},
                       {"state", journal.state},
                       {"kept_bytes", journal.kept()},
                       {"steps", Json::array(journal.steps, entry)}});
}

Outcome list_runs(const std::vector<Journal>& journals, const Options& options) {
  if (options.json) return {Json::object({{"schema", 1}, {"runs", Json::array(journals, journal_json)}}).str()};
  Page page(terminal_of(Stream::output));
  for (const auto& journal : journals)
    page.line({{strf("{:4}  {:10}  ", number_of(journal), journal.state), Tone::strong},
               {title_of(journal)},
               {journal.kept() > 0 ? strf(" (keeps {})", format_size(journal.kept())) : "", Tone::faint}});
  if (journals.empty()) page.line({{"gpuready has changed nothing for this user."}});
  return {page.str()};
}

/// Nothing if all are undone.
std::optional<Journal> chosen_run(const std::vector<Journal>& journals, const std::string& typed) {
  const auto found = std::find_if(journals.rbegin(), journals.rend(), [&](const Journal& one) {
    // A run that failed and was rolled back has nothing left to undo.
    const bool has_effect = any_of(one.steps, [](const Journal::Entry& step) { return step.state != "undone"; });
    return typed.empty() ? one.state != "undone" && has_effect
                         : one.run == typed || parse_number(typed) == static_cast<std::uint64_t>(number_of(one));
  });
  if (found == journals.rend() && !typed.empty())
    throw Error(strf("there is no run {}. gpuready undo --list shows them", typed));
  return found == journals.rend() || found->state == "undone" ? std::nullopt : std::optional(*found);
}

void show_steps_to_revert(Page& page, const Journal& journal) {
  page.line({{strf("Run {}: {}", number_of(journal), title_of(journal)), Tone::strong}});
  page.line({{"These steps are reverted as far as they can be, and what you have changed since is kept:"}});
  Strings shown;  // a step that was tried again is in the journal twice
  for (const auto& step : reversed(journal.steps)) {
    if (step.state == "undone" || has(shown, step.summary)) continue;
    shown.push_back(step.summary);
    page.line({{"  - " + step.summary}});
  }
  if (any_of(journal.steps, [](const Journal::Entry& step) { return step.hands.administrator; }))
    page.line(
        {{"System packages that were removed or replaced are put back, with apt-get install --allow-downgrades "
          "or dnf install --allowerasing.",
          Tone::faint}});
}

Receipt revert_run(const Knowledge& knowledge, const Options& options, Journal& journal) try {
  const auto lock = lock_journals();
  roll_back_interrupted_runs(knowledge, options, journal.run);
  journal = chosen_run(read_journals(), journal.run).value_or(journal);  // a run may have added to it meanwhile
  if (on_windows && journal.state == "unfinished") resume_at_logon("");
  return undo_steps(knowledge, journal, announce);
} catch (const Error& error) {
  return {.error = error.what()};
}

/// The runs that keep replaced packages: the one that was typed, or all.
std::vector<Journal> runs_to_clean(const std::string& typed) {
  std::vector<Journal> journals = read_journals();
  const auto chosen = typed.empty() ? std::nullopt : chosen_run(journals, typed);
  std::erase_if(journals, [&](const Journal& one) {
    return (!typed.empty() && (!chosen || chosen->run != one.run)) ||
           !any_of(one.steps, [](const Journal::Entry& step) { return step.holds_packages(); });
  });
  return journals;
}

std::string state_of(bool has_work, const Options& options, bool agreed, const std::string& error) {
  if (!has_work) return "unchanged";
  if (options.dry_run) return "planned";
  if (!agreed) return "declined";
  return error.empty() ? "done" : "failed";
}

int status_of(const std::string& state) { return state == "declined" || state == "failed" ? problem_found : fine; }

Outcome clean_runs(const Knowledge& knowledge, const Options& options) {
  const std::vector<Journal> journals = runs_to_clean(options.run);
  if (!journals.empty())
    say(options, [&](Page& page) {
      page.line({{"The packages that these runs replaced are deleted, and undo can then no longer restore them:"}});
      for (const auto& one : journals)
        page.line({{strf("{:4}  {:>9}  {}", number_of(one), format_size(one.kept()), title_of(one))}});
    });
  const bool goes = !journals.empty() && !options.dry_run && agrees(options, "Go ahead?");
  std::uint64_t freed = 0;
  std::string error;
  try {
    const auto lock = goes ? lock_journals() : nullptr;
    if (goes) roll_back_interrupted_runs(knowledge, options);
    for (auto& journal : goes ? runs_to_clean(options.run) : std::vector<Journal>()) {
      const std::uint64_t size = journal.kept();
      clean_run(knowledge, journal);
      freed += size;
    }
  } catch (const Error& failure) {
    error = failure.what();
  }
  const std::string state = state_of(!journals.empty(), options, goes, error);
  if (options.json)
    return {Json::object({{"schema", 1},
                          {"state", state},
                          {"freed_bytes", freed},
                          {"failures", error.empty() ? Strings() : Strings{error}}})
                .str(),
            status_of(state)};
  Page page(terminal_of(Stream::output));
  if (state == "failed") {
    page.line({{"Failed: ", Tone::bad}, {error + "."}});
  } else if (state == "done") {
    page.line({{strf("Deleted {}.", format_size(freed)), Tone::good}});
  } else {
    page.line({{journals.empty() ? "No replaced packages are kept." : "Nothing was changed."}});
  }
  return {page.str(), status_of(state)};
}

}  // namespace

Outcome undo_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  const std::vector<Journal> journals = read_journals();
  if (options.list) return list_runs(journals, options);
  if (options.clean) return clean_runs(*knowledge, options);
  auto journal = chosen_run(journals, options.run);
  if (journal) say(options, [&](Page& page) { show_steps_to_revert(page, *journal); });
  const bool goes = journal && !options.dry_run && agrees(options, "Go ahead?");
  const Receipt receipt = goes ? revert_run(*knowledge, options, *journal) : Receipt();
  const std::string state = state_of(journal.has_value(), options, goes, receipt.error);
  const int status = status_of(state);
  if (options.json)
    return {Json::object({{"schema", 1},
                          {"state", state},
                          {"run", journal ? Json(journal->run) : Json()},
                          {"left", receipt.left},
                          {"failures", receipt.error.empty() ? Strings() : Strings{receipt.error}}})
                .str(),
            status};
  Page page(terminal_of(Stream::output));
  for (const auto& text : receipt.left) page.line({{"Not reverted: ", Tone::warning}, {text + "."}});
  if (state == "failed") {
    page.line({{"Failed: ", Tone::bad}, {receipt.error + "."}});
    page.line({{"Once that is seen to, this goes on: "},
               {own_command_line({"undo", strf("{}", number_of(*journal))}), Tone::strong}});
  } else if (state == "done") {
    page.line({{strf("Run {} is undone.", number_of(*journal)), Tone::good},
               {" Shells that are open keep their variables."}});
  } else {
    page.line({{journal ? "Nothing was changed." : "There is nothing to undo."}});
  }
  return {page.str(), status};
}

}  // namespace gpuready
