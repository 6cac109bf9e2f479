#pragma once

#include <cstdint>
#include <string>

#include "apply/perform.hpp"
#include "host/process/process.hpp"

// The parts behind change_packages() and revert_packages().
namespace gpuready {

/// These print the whole command, and run it without questions. It is left to finish if gpuready is killed.
ProcessResult try_package_tool(const Strings& command);
void run_package_tool(const Strings& command);
/// The packages among the arguments of apt or dnf, without options and versions.
Strings package_names(const Strings& arguments);

/// The directory for the copies of what the record with this index replaces. It is made if need be.
std::string kept_packages(const Ledger& ledger, std::size_t index);
/// The bytes of system packages that are kept for undoing this step.
std::uint64_t kept_packages_size(const Ledger& ledger);
/// Deletes them. The step's packages then stay when it is undone.
void delete_kept_packages(Ledger& ledger);

void apt_refresh();
/// Checks that apt would do only what the plan says, and downloads what it needs. Changes no package.
void apt_download(const Job& job);
void apt_install(const Job& job);
void apt_purge(const Job& job);
void install_keyring(const Job& job);
Strings revert_apt(const Ledger& ledger);

void dnf_download(const Job& job);
void dnf_install(const Job& job);
void dnf_module(const Job& job);
Strings revert_dnf(const Ledger& ledger);

/// Takes the verbs that edit sources and pins, and returns false for any other.
bool change_package_sources(const Job& job);

/// Keeps the files of a driver that a .run file installed, and runs its uninstaller.
void uninstall_runfile(const Job& job);
Strings revert_runfile(const Ledger& ledger);

}  // namespace gpuready
