#include "cli/changing.hpp"

#include "apply/run.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/environment.hpp"
#include "host/files/directories.hpp"
#include "host/files/file_system.hpp"
#include "host/process/attached.hpp"
#include "host/terminal/streams.hpp"

namespace gpuready {
namespace {

constexpr int most_rounds = 6;

bool among(const Steps& steps, const Step& step) {
  return any_of(steps, [&](const Step& other) { return other.change == step.change; });
}

bool needs_nothing(const Plan& plan) {
  return all_of(plan.steps, [](const Step& step) { return step.advisory; });
}

/// Under sudo, the environment and the variables would be root's.
void refuse_sudo(const Steps& steps) {
  const std::string user = Environment::current().get("SUDO_USER").value_or("root");
  if (is_administrator() && user != "root" && !is_own_alone(native::current_directory()) &&
      any_of(steps, [](const Step& step) { return !step.admin; }))
    throw Error(strf("run this as {}, without sudo. gpuready calls sudo itself, for the steps that need it", user));
}

class Changer {
 public:
  Changer(const Knowledge& knowledge, const Options& options, std::string purpose, bool parts_stand_alone,
          const Look& look)
      : knowledge_(knowledge),
        options_(options),
        purpose_(std::move(purpose)),
        alone_(parts_stand_alone),
        look_(look) {}

  Changes run() && {
    // Facts that are gathered while another run is at work mean nothing. Where no run has ever been, nothing is made.
    if (!options_.dry_run && FileSystem().is_directory(state_directory()) && !attempt([&] { lock_ = lock_journals(); }))
      return std::move(changes_);
    // The plan must not be made for an environment that is half replaced.
    if (lock_ && (options_.yes || input_is_terminal()) &&
        !attempt([&] { roll_back_interrupted_runs(knowledge_, options_); }))
      return std::move(changes_);
    journal_ = journal_for(purpose_, options_.arguments);
    changes_.first = changes_.last = look_(journal_.unfinished_parts);
    if (!alone_ || !plan().reasons.empty())
      say(options_, [&](Page& page) { show_plan(page, knowledge_, changes_.first); });
    if (options_.dry_run) {
      changes_.state = !obstacle_of(plan()).empty() ? "blocked" : needs_nothing(plan()) ? "unchanged" : "planned";
      return std::move(changes_);
    }
    for (int round = 0; changes_.state.empty(); ++round) take_round(round);
    if (!journal_.steps.empty()) attempt([&] { close_journal(); });
    if (!changes_.taken.empty() && journal_.kept() > 0)
      say(options_, [&](Page& page) {
        page.line({{strf("The replaced packages ({}) are kept for undo. To delete them: gpuready undo --clean {}",
                         format_size(journal_.kept()), leading_number(journal_.run).value_or(0)),
                    Tone::faint}});
      });
    return std::move(changes_);
  }

 private:
  [[nodiscard]] const Plan& plan() const { return changes_.last.plan; }

  /// Once changes have begun, an error is the work's failure, and no longer bad usage.
  bool attempt(const std::function<void()>& work) try {
    work();
    return true;
  } catch (const Error& error) {
    add_once(changes_.failures, error.what());
    changes_.state = "failed";
    return false;
  }

  /// Without the parts that have nothing new to try.
  [[nodiscard]] Steps open_steps() const {
    Steps fresh = steps_within_reach(plan().steps, plan().distribution, alone_);
    std::erase_if(fresh, [&](const Step& step) { return among(tried_, step); });
    Steps open = plan().steps;
    std::erase_if(open, [&](const Step& step) {
      return !any_of(fresh, [&](const Step& other) { return !alone_ || other.part == step.part; });
    });
    return open;
  }

  void take_round(int round) {
    const Steps steps = open_steps();
    if (!obstacle_of(plan()).empty()) {
      if (round > 0) say(options_, [&](Page& page) { show_plan(page, knowledge_, changes_.last); });
      changes_.state = "blocked";
    } else if (steps.empty() || round == most_rounds) {
      conclude();
    } else if (!consents(steps, round)) {
      changes_.state = "declined";
    } else {
      attempt([&] { take(steps); });
    }
  }

  bool consents(const Steps& steps, int round) {
    const Steps reached = steps_within_reach(steps, plan().distribution, alone_);
    refuse_sudo(reached);
    if (all_of(reached, [&](const Step& step) { return among(agreed_, step); })) return true;
    if (round > 0)
      say(options_, [&](Page& page) {
        page.line({{"That has brought further steps to light:", Tone::strong}});
        show_steps(page, changes_.last.machine, steps);
      });
    append(agreed_, steps);
    return agrees(options_, "Go ahead?");
  }

  void take(const Steps& steps) {
    if (!lock_) {
      lock_ = lock_journals();
      journal_ = journal_for(purpose_, options_.arguments);
    }
    changes_.run = journal_.run;
    Progress progress = take_steps(knowledge_, journal_, steps, plan().distribution, alone_, announce);
    append(tried_, progress.rethink ? progress.done : steps_within_reach(steps, plan().distribution, alone_));
    append(changes_.taken, progress.done);
    append(changes_.failures, progress.failures);
    append(changes_.waiting, progress.waiting);
    if (!alone_ && (!progress.failures.empty() || !progress.waiting.empty())) {
      changes_.state = progress.failures.empty() ? "paused" : "failed";
      return;
    }
    changes_.last = look_(journal_.unfinished_parts);
    // pip has met these, though the installed packages cannot show it.
    std::erase_if(changes_.last.plan.steps, [&](const Step& step) { return step.part == "extras" && extras_are_in(); });
  }

  [[nodiscard]] bool extras_are_in() const {
    return any_of(changes_.taken, [](const Step& step) { return step.part == "extras"; });
  }

  void conclude() {
    Strings halted;
    const bool explained = !changes_.failures.empty();
    for (const auto& step : plan().steps) {
      const bool own = can_take(step, plan().distribution);
      if (step.advisory || (!alone_ && !halted.empty())) continue;
      // A restart that is still due explains why a step shows no effect.
      const bool waits = any_of(plan().steps, [&](const Step& other) {
        return other.part == step.part && !other.advisory && !can_take(other, plan().distribution);
      });
      if (own && !waits && !explained && !has(halted, step.part))
        changes_.failures.push_back(
            strf("{}: that was done, and the machine shows no change", trim(step.summary, ".")));
      if (!own) add_once(changes_.waiting, step);
      if (!own || !waits) halted.push_back(step.part);
    }
    changes_.state = !changes_.failures.empty()  ? "failed"
                     : !changes_.waiting.empty() ? "paused"
                     : changes_.taken.empty()    ? "unchanged"
                                                 : "done";
  }

  void close_journal() {
    const bool restarts = changes_.restart_is_due();
    if (has(Strings{"done", "unchanged"}, changes_.state) || (alone_ && changes_.state == "paused" && !restarts)) {
      journal_.state = "done";
      journal_.save();
    }
    if (!on_windows) return;
    const bool resumes = restarts && changes_.state == "paused" && (options_.yes || input_is_terminal()) &&
                         agrees(options_, "Windows has to restart. Open this again at your next logon?");
    resume_at_logon(resumes ? options_.arguments.front() : "");
    if (resumes) say(options_, [](Page& page) { page.line({{"At your next logon, a window will offer to go on."}}); });
  }

  const Knowledge& knowledge_;
  const Options& options_;
  std::string purpose_;
  bool alone_;
  const Look& look_;
  std::shared_ptr<void> lock_;
  Journal journal_;
  Steps agreed_;
  Steps tried_;
  Changes changes_;
};

}  // namespace

bool Changes::restart_is_due() const {
  return any_of(waiting, [&](const Step& step) {
    return step.reboot && first_where(waiting, [&](const Step& other) { return other.part == step.part; }) == &step;
  });
}

bool agrees(const Options& options, const std::string& question) {
  if (options.yes) return true;
  if (!input_is_terminal())
    throw Error("there is no terminal to ask at, so nothing was changed. To go ahead, add --yes");
  write_to(Stream::error, question + " [y/N] ");
  return has(Strings{"y", "yes"}, lower(trim(read_line())));
}

void say(const Options& options, const std::function<void(Page&)>& write) {
  const Stream stream = options.json ? Stream::error : Stream::output;
  Page page(terminal_of(stream));
  write(page);
  write_to(stream, page.str() + "\n");
}

void announce(std::size_t number, std::size_t count, const std::string& summary) {
  Page page(terminal_of(Stream::error));
  page.line({{strf("[{}/{}] {}", number, count, summary), Tone::strong}});
  write_to(Stream::error, page.str());
}

void roll_back_interrupted_runs(const Knowledge& knowledge, const Options& options, const std::string& except) {
  for (auto& journal : reversed(read_journals())) {
    if (journal.run == except || !was_interrupted(journal)) continue;
    say(options, [&](Page& page) {
      page.line({{strf("Run {} was interrupted, so its unfinished change of packages is rolled back first.",
                       leading_number(journal.run).value_or(0))}});
    });
    roll_back_interrupted(knowledge, journal);
  }
}

Changes make_changes(const Knowledge& knowledge, const Options& options, const std::string& purpose,
                     bool parts_stand_alone, const Look& look) {
  // A run goes on only where it began. `fix` works on the active environment, and `setup` may have made its own.
  const std::string active = parts_stand_alone ? Environment::current().filled("VIRTUAL_ENV").value_or("") : "";
  const std::string python = options.python.empty() ? active
                             : options.wsl.empty()  ? normal_path(FileSystem().absolute(options.python))
                                                    : options.python;
  std::string whole = purpose;
  for (const auto& [name, value] : {std::pair("--python", python), {"--wsl", options.wsl}, {"--in", options.place}})
    whole += value.empty() ? "" : strf(" {} {}", name, value);
  return Changer(knowledge, options, whole, parts_stand_alone, look).run();
}

}  // namespace gpuready
