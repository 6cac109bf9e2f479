// Windows' features, devices and installers, and the setting up of WSL.

#include "apply/elevated.hpp"
#include "apply/machine_path.hpp"
#include "apply/perform.hpp"
#include "apply/tools.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "config/merge.hpp"
#include "host/environment.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "host/terminal/streams.hpp"
#include "host/windows/protection.hpp"
#include "host/windows/registry.hpp"
#include "probe/windows/layers.hpp"

namespace gpuready {
namespace {

constexpr int restart_needed = 3010;
constexpr int newer_is_installed = 1638;

void run_accepting_restart(const Strings& command) {
  const ProcessResult result = try_tool(command);
  require(result.status != newer_is_installed,
          "a newer release is installed already. Repair that one under Installed apps, or in appwiz.cpl");
  require(result.succeeded() || (result.end == ProcessResult::End::exited && result.status == restart_needed),
          strf("{} failed: {}", file_name(from_windows_path(command.front())),
               result.reason.empty() ? strf("status {}", result.status) : result.reason));
}

/// Vendors replace their installers under the same address, so it is the signature that is checked, not a checksum.
void run_installer(const std::string& address, const std::string& signer, bool administrator,
                   const Strings& arguments) {
  const std::string directory = administrator ? own_state(true) : store_directory();
  const std::string path = join_path(directory, file_name(address));
  disk::make_directories(directory);
  disk::remove(path);
  download(address, path);
  const std::string script =
      "$s = Get-AuthenticodeSignature -LiteralPath $env:GPUREADY_FILE; $s.Status.ToString() + '|' + "
      "$s.SignerCertificate.Subject";
  const ProcessResult signature =
      try_tool({"powershell.exe", "-NoProfile", "-NonInteractive", "-Command", script},
               {.variables = {"GPUREADY_FILE=" + to_windows_path(path), "PSModulePath="}, .captures = true});
  if (!signature.output.starts_with("Valid|") || !contains(signature.output, strf(", O={},", signer))) {
    disk::remove(path);
    throw Error(strf("{} has no valid signature of {}, so it was thrown away", file_name(path), signer));
  }
  Strings command{path};
  append(command, arguments);
  run_accepting_restart(command);
  disk::remove(path);
}

void install_cuda(const Job& job) {
  // With no part named, the installer would take them all, and the driver with them.
  require(!job.from(2).empty(), "no part of the toolkit is named");
  job.ledger.lasting(strf("CUDA {} stays; remove it under Installed apps", job[1]));
  Strings arguments{"-s", "-n"};
  append(arguments, job.from(2));
  run_installer(job[0], "NVIDIA Corporation", true, arguments);
  const std::string root =
      strf("{}/NVIDIA GPU Computing Toolkit/CUDA/v{}", parent_path(administrator_directory()), job[1]);
  require(FileSystem().exists(root + (job[2].starts_with("nvcc") ? "/bin/nvcc.exe" : "")),
          strf("the installer ended well, and {} has no nvcc", to_windows_path(root)));
}

void install_build_tools(const Job& job) {
  const auto before_it = probe_visual_studios(live_context());
  const auto* tools =
      first_where(before_it, [](const VisualStudio& studio) { return studio.name == "Visual Studio 2022 BuildTools"; });
  Strings arguments = tools == nullptr ? Strings() : Strings{"modify", "--installPath", to_windows_path(tools->root)};
  append(arguments, {"--passive", "--wait", "--norestart", "--add", "Microsoft.VisualStudio.Workload.VCTools",
                     "--includeRecommended", "--add", job[1]});
  job.ledger.lasting("Visual Studio's Build Tools stay; remove them in the Visual Studio Installer");
  run_installer(job[0], "Microsoft Corporation", true, arguments);
  require(!probe_visual_studios(live_context()).empty(), "the installer ended well, and there is no C++ compiler");
}

void install_python(const Job& job) {
  const std::string directory = job.path(1);
  if (FileSystem().is_file(directory + "/python.exe") && FileSystem().is_directory(directory + "/Lib/ensurepip"))
    return;
  job.ledger.lasting(strf("the Python in {} stays; remove it under Installed apps", to_windows_path(directory)));
  run_installer(job[0], "Python Software Foundation", false,
                {"/passive", "InstallAllUsers=0", "PrependPath=0", "Include_launcher=0", "AssociateFiles=0",
                 "Shortcuts=0", "Include_test=0", "TargetDir=" + to_windows_path(directory)});
  require(FileSystem().is_file(directory + "/python.exe"),
          strf("the installer ended well, and {} has no Python: this release may be installed elsewhere already",
               to_windows_path(directory)));
}

void enable_feature(const Job& job) {
  const auto is_on = [&] {
    return contains(ask_tool({"dism.exe", "/online", "/english", "/get-featureinfo", "/featurename:" + job[0]}).output,
                    "State : Enable");
  };
  if (is_on()) return;
  job.ledger.lasting(strf("the feature {} stays on, since other programs may use it by now", job[0]));
  run_accepting_restart(job.change.command());
  require(is_on(), strf("dism ended well, and {} is still off", job[0]));
}

/// wsl.exe ends with 0 also when it has put the work off until after a restart.
void change_distribution(const Job& job) {
  const auto runs_under = [&](int version) {
    const auto installed = probe_wsl_install(live_context()).distributions.value_or(std::vector<WslDistribution>());
    return any_of(installed, [&](const WslDistribution& one) { return one.name == job[0] && one.version == version; });
  };
  if (runs_under(2)) return;
  const bool installs = job.change.verb == Verb::install_distribution;
  job.ledger.lasting(
      installs ? strf("the distribution {0} stays, with your files in it; wsl --unregister {0} deletes it all", job[0])
               : job[0] + " stays under WSL 2");
  // The first start asks for an account, and nothing could answer.
  const bool cannot_ask = installs && job.from(1).empty() && !input_is_terminal();
  run_tool(cannot_ask ? Change{Verb::install_distribution, {job[0], "--no-launch"}}.command() : job.change.command());
  // A new one gets the user's default version, which an old guide may have set to 1.
  if (installs && runs_under(1)) run_tool(Change{Verb::convert_distribution, {job[0]}}.command());
  require(runs_under(2), strf("{} is not there under WSL 2 yet. Restart Windows first", job[0]));
  require(!cannot_ask, strf("{0} is installed, and has no account yet: there is no terminal to ask for a password. In "
                            "one, type: wsl -d {0}",
                            job[0]));
}

/// Inside a distribution. passwd itself asks at the terminal, so the password never passes through gpuready.
void set_password(const Job& job) {
  constexpr int most_tries = 3;
  const auto has_password = [&] { return ask_tool({"passwd", "--status", job[0]}).output.starts_with(job[0] + " P "); };
  for (int asked = 0; asked < most_tries && input_is_terminal() && !has_password(); ++asked)
    static_cast<void>(try_tool(job.change.command()));
  require(has_password(),
          strf("{0} has no password, so sudo does not work{1}. In a terminal, type: wsl -d {2} -u root passwd {0}",
               job[0], input_is_terminal() ? "" : ", and there is no terminal to ask for one",
               Environment::current().filled("WSL_DISTRO_NAME").value_or(job.knowledge.windows.distribution)));
}

/// Each GPU is enabled again whatever happens in between. Should this process be killed, Windows does it at the next
/// logon.
void switch_gpus(bool cycle) {
  const Uninterrupted guard;
  const RegistryKey at_logon("HKLM/SOFTWARE/Microsoft/Windows/CurrentVersion/RunOnce");
  const std::string pnputil = to_windows_path(true_windows_directory() + "/System32/pnputil.exe");
  Strings failed;
  int number = 0;
  for (const auto& device : nvidia_displays(pci_devices().value_or(std::vector<PciDevice>()))) {
    const std::string instance(before(device.ids, " "));
    const std::string name = strf("gpuready-gpu-{}", number++);
    if (cycle == (device.problem == Gpu::disabled_by_the_user)) continue;
    if (cycle) at_logon.write(name, strf(R"("{}" /enable-device "{}")", pnputil, instance), false);
    bool restart_is_due = false;
    const auto turn = [&](const char* way) {
      const ProcessResult result = try_tool({pnputil, way, instance});
      restart_is_due = restart_is_due || result.status == restart_needed;
      return result.succeeded();
    };
    const bool disabled = !cycle || turn("/disable-device");
    const bool enabled =
        turn("/enable-device") || turn("/enable-device");  // NOLINT(misc-redundant-expression): a second try
    if (restart_is_due) {
      failed.push_back(instance + " is in use, so Windows has to restart");
    } else if (!enabled) {
      failed.push_back(instance + " could not be enabled; enable it in Device Manager");
    } else {
      at_logon.erase(name);
      if (!disabled) failed.push_back(instance + " could not be disabled");
    }
  }
  require(failed.empty(), join(failed, ", and "));
}

void copy_msbuild_files(const Job& job) {
  const FileSystem files;
  require_protected(job.path(0));
  require_protected(job.path(1));
  const Strings names = files.list(job.path(0)).value_or(Strings());
  require(!names.empty(), job[0] + " is empty");
  for (const auto& name : names)
    job.ledger.edit(
        join_path(job.path(1), name),
        [&](const std::string&) { return read_whole(join_path(job.path(0), name)).value_or(""); }, "whole");
}

}  // namespace

bool change_windows(const Job& job) {
  switch (job.change.verb) {
    case Verb::enable_feature:
      enable_feature(job);
      break;
    case Verb::start_hypervisor:
    case Verb::update_wsl:
    case Verb::use_wddm:
      job.ledger.lasting(strf("what {} did stays", join(job.change.command(), " ")));
      run_tool(job.change.command());
      break;
    case Verb::stop_distribution:
    case Verb::stop_wsl:
      run_tool(job.change.command());
      break;
    case Verb::install_distribution:
    case Verb::convert_distribution:
      change_distribution(job);
      break;
    case Verb::set_password:
      set_password(job);
      break;
    case Verb::put_first_on_machine_path:
      put_first_on_machine_path(job);
      break;
    case Verb::drop_wsl_setting:
      job.ledger.edit(job.path(0), [&](const std::string& bytes) { return with_ini_setting(bytes, job[1], ""); });
      break;
    case Verb::cycle_gpus:
    case Verb::enable_gpus:
      switch_gpus(job.change.verb == Verb::cycle_gpus);
      break;
    case Verb::copy_msbuild_files:
      copy_msbuild_files(job);
      break;
    case Verb::install_cuda:
      install_cuda(job);
      break;
    case Verb::install_build_tools:
      install_build_tools(job);
      break;
    case Verb::install_cxx_runtime:
      job.ledger.lasting("the Visual C++ runtime stays, since other programs share it");
      run_installer(job[0], "Microsoft Corporation", true, {"/install", "/passive", "/norestart"});
      break;
    case Verb::install_python:
      install_python(job);
      break;
    default:
      return false;
  }
  return true;
}

}  // namespace gpuready
