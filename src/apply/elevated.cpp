#include "apply/elevated.hpp"

#include "apply/ledger.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "host/terminal/streams.hpp"
#include "host/windows/protection.hpp"

namespace gpuready {

void require_protected(const std::string& directory) {
  if (!on_windows) return;
  const auto check = [&](const std::string& path) {
    if (const std::string reason = why_unprotected(path); !reason.empty())
      throw Error(
          strf("{}, so an administrator cannot trust it. Have one check {}, and let only administrators change it",
               reason, to_windows_path(directory)));
  };
  const FileSystem files;
  check(directory);
  for (const auto& name : files.list(directory).value_or(Strings())) check(join_path(directory, name));
  const std::string records = join_path(directory, "records");
  for (const auto& name : files.is_directory(records) ? disk::walk(records) : Strings())
    check(join_path(records, name));
}

void use_system_environment() {
  // Others, such as COR_PROFILER, make a child load the user's code.
  const Strings kept = words(
      "*_proxy allusersprofile appdata localappdata commonprogram* programdata programfiles* programw6432 public "
      "computername username userdomain userprofile homedrive homepath number_of_processors processor_* os");
  for (const auto& entry : environment_entries()) {
    const std::string name(before(entry, "="));
    if (!name.empty() && !matches_any(kept, lower(name))) unset_variable(name);
  }
  const std::string windows = to_windows_path(true_windows_directory());
  const std::string system32 = windows + "\\System32";
  const std::string old_nvidia_smi = parent_path(administrator_directory()) + "/NVIDIA Corporation/NVSMI";
  set_variable("SystemRoot", windows);
  set_variable("windir", windows);
  set_variable("SystemDrive", windows.substr(0, 2));
  set_variable("ComSpec", system32 + "\\cmd.exe");
  set_variable("PATHEXT", ".COM;.EXE;.BAT;.CMD");
  set_variable("PATH", strf(R"({0};{1};{0}\Wbem;{0}\WindowsPowerShell\v1.0;{2})", system32, windows,
                            to_windows_path(old_nvidia_smi)));
  disk::enter(from_windows_path(system32));
  // Installers run what they unpack into TEMP, and curl obeys the first settings file that it finds.
  const std::string temporary = join_path(own_state(true), "temp");
  disk::make_directories(temporary);
  for (const char* name : {".curlrc", "_curlrc"}) write_file(join_path(temporary, name), "");
  for (const char* name : {"TEMP", "TMP", "CURL_HOME"}) set_variable(name, to_windows_path(temporary));
}

}  // namespace gpuready
