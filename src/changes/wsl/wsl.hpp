#pragma once

#include "changes/kind.hpp"

// WSL, its distributions, and the account and settings inside one.
namespace gpuready::change {

struct UpdateWsl {
  CHANGE("update-wsl", admin, command, "wsl.exe --update");
};
struct InstallDistribution {
  CHANGE("install-distribution", user, command, "wsl.exe --install -d {name} {options}");
  std::string FIELD(name, Matching{accepted::operand});
  Strings FIELD(options, Matching{"--no-launch"});
};
struct ConvertDistribution {
  CHANGE("convert-distribution", user, command, "wsl.exe --set-version {name} 2");
  std::string FIELD(name, Matching{accepted::operand});
};
struct StopDistribution {
  PLAIN_COMMAND("stop-distribution", user, "wsl.exe --terminate {name}");
  std::string FIELD(name, Matching{accepted::operand});
};
struct StopWsl {
  PLAIN_COMMAND("stop-wsl", user, "wsl.exe --shutdown");
};
struct DropWslSetting {
  CHANGE("drop-wsl-setting", user, edit, "");
  std::string FIELD(path, Matching{accepted::text, R"(\.wslconfig)"});
  std::string FIELD(key, Matching{R"(wsl2\.\w+)"});
};
/// An empty value disables the setting.
struct SetWslConf {
  CHANGE("set-wsl-conf", admin, edit, "");
  std::string FIELD(key, Matching{R"(boot\.systemd|user\.default|gpu\.enabled|automount\.ldconfig)"});
  std::string FIELD(value, Matching{"|", accepted::user});
};
struct AddUser {
  CHANGE("add-user", admin, command, "useradd --create-home --shell /bin/bash --groups sudo {user}");
  std::string FIELD(user, Matching{accepted::user});
};
/// passwd itself asks at the terminal, so the password never passes through gpuready.
struct SetPassword {
  CHANGE("set-password", admin, command, "passwd {user}");
  std::string FIELD(user, Matching{accepted::user});
};

using WslChanges = Kinds<UpdateWsl, InstallDistribution, ConvertDistribution, StopDistribution, StopWsl, DropWslSetting,
                         SetWslConf, AddUser, SetPassword>;

}  // namespace gpuready::change
