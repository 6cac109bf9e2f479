#pragma once

#include "apply/activation.hpp"
#include "apply/perform.hpp"

// The PATH of the whole machine, which Windows puts before the user's in every new window.
namespace gpuready {

void put_first_on_machine_path(const Job& job);
/// Reverts the last record, and returns what it could not revert.
Strings revert_machine_path(const Ledger& ledger);
/// Puts those directories of the machine's PATH first that, in a new window, hide a file of a directory that `stored`
/// puts on the user's. Empty in Linux.
VariableChanges machine_path_overrides(const VariableChanges& stored);

}  // namespace gpuready
