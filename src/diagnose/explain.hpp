#pragma once

#include "diagnose/finding.hpp"
#include "diagnose/situation.hpp"
#include "machine/transcript.hpp"

namespace gpuready {

struct Explanation {
  /// The cause comes first, if there is one.
  Findings findings;
  /// The other causes that would give the same messages, likeliest first. Empty if the facts decide.
  Strings alternatives;
};

enum class FactsFrom {
  /// The facts only choose among the symptoms' causes.
  this_machine,
  /// The facts come from the same text as the symptoms, and what is wrong with them is reported too.
  text
};

/// Weighs the symptoms against the facts.
Explanation explain(const Situation& situation, const std::vector<Symptom>& symptoms, FactsFrom source,
                    const Strings& goals = {});

/// Returns a fact of the machine that a text describes which contradicts this machine's, if there is one.
std::optional<Message> find_contradiction(const Machine& described, const Machine& here);
/// Whether the facts show that `id` is not the cause.
bool is_ruled_out(const Situation& situation, const std::string& id);

}  // namespace gpuready
