#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"

// Every change that gpuready can make to a machine. The list is compiled in, with the form of each argument, so that
// elevated code can check what it is asked for, and no table, snapshot or journal can add to it.
namespace gpuready {

enum class Verb {
  // Packages and their sources
  refresh_packages,
  finish_dpkg,
  apt_install,
  apt_download,
  apt_purge,
  dnf_install,
  dnf_download,
  dnf_module,
  enable_components,
  fetch_keyring,
  install_keyring,
  fetch_source,
  add_apt_source,
  disable_apt_sources,
  enable_dnf_source,
  prefer_driver,
  rename_source,
  comment_source,
  // The Linux driver
  load_module,
  unload_uvm,
  dkms_autoinstall,
  dkms_again,
  akmods,
  make_dkms_key,
  make_shim_key,
  enroll_key,
  uninstall_runfile,
  blacklist_nouveau,
  update_initramfs,
  dracut,
  ldconfig,
  drop_loader_directory,
  disable_stub,
  share_gpu,
  disable_mig,
  // Services, users and containers
  enable_service,
  restart_docker,
  docker_service,
  docker_snap,
  add_docker_group,
  join_group,
  add_user,
  set_password,
  register_runtime,
  mend_daemon_json,
  generate_cdi,
  set_no_cgroups,
  set_wsl_conf,
  write_project_file,
  pull_image,
  build_image,
  // The user's own software
  make_venv,
  make_venv_with_uv,
  make_conda_python,
  ensure_pip,
  pip_install,
  pip_add,
  pip_uninstall,
  conda_install,
  unpack_archives,
  link_libraries,
  change_variable,
  make_directory,
  // Windows
  enable_feature,
  start_hypervisor,
  update_wsl,
  install_distribution,
  convert_distribution,
  stop_distribution,
  stop_wsl,
  drop_wsl_setting,
  use_wddm,
  cycle_gpus,
  enable_gpus,
  copy_msbuild_files,
  put_first_on_machine_path,
  install_cuda,
  install_build_tools,
  install_cxx_runtime,
  install_python,
};

enum class StepKind { command, download, edit, manual };

struct Change {
  Verb verb = Verb::refresh_packages;
  Strings arguments;

  /// The verb's name, and then the arguments. Throws Error for a verb that is not known.
  static Change from_words(const Strings& words);
  [[nodiscard]] Strings words() const;

  [[nodiscard]] StepKind kind() const;
  [[nodiscard]] bool needs_administrator() const;
  /// What a person would type to the same end. Empty if no one command does it.
  [[nodiscard]] Strings command() const;
  /// Why the arguments are not ones that this verb takes; empty if they are.
  [[nodiscard]] std::string fault() const;

  bool operator==(const Change&) const = default;
};

}  // namespace gpuready
