#pragma once

#include <string>

// Where gpuready keeps things on this machine. None of these is made here, and each is empty if it cannot be told.
namespace gpuready {

std::string home_directory();
/// Where Windows has its own programs.
std::string system32_directory();
/// Toolkits, Pythons and downloads. In Windows its path is ASCII.
std::string store_directory();
/// This user's journals, records and variables.
std::string state_directory();
/// What can be made again, such as compiled programs. In Windows its path is ASCII.
std::string cache_directory();
/// The records of changes that needed an administrator. No one else may write there.
std::string administrator_directory();
/// Where the virtual environment of the current directory belongs: .venv, unless CUDA's tools could not read that path.
std::string project_environment();
/// A file of this name says that `directory` is being made, or that the making was cut short. It lies inside, so that
/// it cannot outlive the directory and pass for the mark of one that the user makes. Only in the store does it lie
/// beside it, since conda wants an empty directory.
std::string unfinished_mark(const std::string& directory);
/// A file of this name says the same of pip's work in that environment.
inline std::string installing_mark(const std::string& prefix) { return prefix + "/gpuready-installing"; }

}  // namespace gpuready
