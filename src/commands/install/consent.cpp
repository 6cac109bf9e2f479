#include "commands/install/consent.hpp"

namespace gpuready {

bool ConsentArgs::agrees(const Call& call, const Message& question) const {
  if (!can_ask(call)) throw Error(msg::no_terminal());
  return yes || call.front.ask(question);
}

RunContext run_context(const Call& call, const Environment& environment) {
  return {*call.knowledge, environment, call.front.log, call.front.announce_step};
}

void roll_back_interrupted_runs(const Call& call, const std::string& except) {
  for (auto& journal : reversed(read_journals(call.environment))) {
    if (journal.run == except || !was_interrupted(journal)) continue;
    call.front.say(msg::run_was_interrupted(number_of_run(journal.run)));
    roll_back_interrupted(run_context(call, call.environment), journal);
  }
}

}  // namespace gpuready
