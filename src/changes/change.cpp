#include "changes/change.hpp"

#include <map>
#include <vector>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/pattern.hpp"

namespace gpuready {
namespace {

struct Form {
  Verb verb;
  std::string_view name;
  bool administrator;
  StepKind kind;
  /// {0} stands for an argument, and {..} for those that repeat.
  std::string_view command;
  /// A regular expression for each. One that starts with * is for any number of further arguments.
  Strings arguments;

  [[nodiscard]] std::size_t fixed() const {
    return arguments.size() - (!arguments.empty() && arguments.back().starts_with('*') ? 1 : 0);
  }
};

std::vector<Form> make_forms() {
  using enum Verb;
  using enum StepKind;
  constexpr bool admin = true;
  constexpr bool own = false;
  const std::string text = R"([^\x00-\x1f]*)";
  const std::string path = R"([^-\x00-\x1f])" + text;
  const std::string version = R"([\d.]+)";
  const std::string address = R"([\da-fA-F:.]+)";
  const std::string user = R"([\w.@][\w.@-]*)";
  const std::string keyring = R"(cuda-keyring_[\w.-]+\.deb)";
  const std::string source_list = R"(/etc/(?:apt/sources\.list(?:\.d/[\w.-]+)?|yum\.repos\.d/[\w.-]+))";
  const std::string vendor =
      R"(https://(?:developer\.download\.nvidia\.com|nvidia\.github\.io|download\.docker\.com)(?:/\w[\w.-]*)+)";
  const std::string microsoft = R"(https://aka\.ms/(?:vs/\d+/release|vc14)/(?:vs_BuildTools|vc_redist\.x64)\.exe)";
  const std::string programs = R"([A-Z]:\\Program Files(?: \(x86\))?(?:\\\w[\w .]*)+)";
  const std::string requirement = "--(?:index-url|no-deps|no-build-isolation|force-reinstall|requirement)|" + path;
  const std::string package =
      R"((?:nvidia|libnvidia|cuda|libcud|linux-headers|linux-image|linux-modules-nvidia|kernel-devel|xorg-x11-drv-nvidia)[\w.+*=:-]*[\w*]|)"
      R"(g\+\+(?:-\d+)?|gcc-c\+\+|kernel-devel|zlib(?:1g)?|curl|ca-certificates|python3(?:\.\d+)?(?:-venv)?|)"
      R"(docker-(?:ce|ce-cli|buildx-plugin|compose-plugin)|containerd\.io)";
  const std::string apt_arguments = "*--reinstall|--allow-downgrades|" + package;
  const std::string repository = R"((?:cuda|docker|container-toolkit)(?:/[\w-]+)+)";
  return {
      {refresh_packages, "refresh-packages", admin, command, "apt-get update"},
      {finish_dpkg, "finish-dpkg", admin, command, "dpkg --configure --pending"},
      {apt_install, "apt-install", admin, command, "apt-get install {..}", {apt_arguments}},
      {apt_download, "apt-download", admin, command, "apt-get install --download-only {..}", {apt_arguments}},
      {dnf_download, "dnf-download", admin, command, "dnf install --downloadonly {..}", {"*" + package}},
      {apt_purge,
       "apt-purge",
       admin,
       command,
       "apt-get purge {..}",
       {"*(?:nvidia|libnvidia|libcuda1|cuda-drivers)[a-z0-9.-]*(?::[a-z0-9]+)?"}},
      {dnf_install,
       "dnf-install",
       admin,
       command,
       "dnf install {..}",
       {"*--best|https://dl\\.fedoraproject\\.org/pub/epel/[\\w-]+\\.noarch\\.rpm|" + package}},
      {dnf_module,
       "dnf-module",
       admin,
       command,
       "dnf module {0} {1}",
       {"reset|enable", R"(nvidia-driver(?::[\w-]+)?)"}},
      {enable_components, "enable-components", admin, edit, "", {"[a-z]+", "*contrib|non-free|non-free-firmware"}},
      {fetch_keyring, "fetch-keyring", admin, download, "curl -fLO {0}", {vendor + "/" + keyring}},
      {install_keyring, "install-keyring", admin, command, "dpkg -i --force-confold {0}", {keyring}},
      {fetch_source,
       "fetch-source",
       admin,
       download,
       "curl -fsSL --create-dirs -o {0} {1}",
       {R"(/etc/(?:apt/keyrings|yum\.repos\.d)/(?:docker|cuda|nvidia)[\w-]*\.(?:asc|repo))", vendor}},
      {add_apt_source,
       "add-apt-source",
       admin,
       edit,
       "",
       {R"(/etc/apt/sources\.list\.d/(?:docker|nvidia|cuda)[\w-]*\.list)",
        R"(deb \[signed-by=(?:/etc/apt/keyrings/[\w-]+\.asc|/usr/share/keyrings/cuda-archive-keyring\.gpg)\] )" +
            vendor + R"((?:/(?:\$\(ARCH\))? /| [a-z]+ stable))"}},
      {disable_apt_sources, "disable-apt-sources", admin, edit, "", {repository}},
      {enable_dnf_source, "enable-dnf-source", admin, edit, "", {repository}},
      {prefer_driver, "prefer-driver", admin, edit, "", {"distribution|nvidia", "apt|" + repository}},
      {rename_source, "rename-source", admin, command, "mv -n {0} {0}.bak", {source_list}},
      {comment_source, "comment-source", admin, command, "", {source_list, R"(*nvidia\.github\.io/[\w-]+)"}},
      {load_module, "load-module", admin, command, "modprobe {0}", {"nvidia|nvidia_uvm"}},
      {unload_uvm, "unload-uvm", admin, command, "modprobe -r nvidia_uvm"},
      {dkms_autoinstall, "dkms-autoinstall", admin, command, "dkms autoinstall"},
      {dkms_again, "dkms-again", admin, command, "dkms {0} --force {1}", {"build|install", R"(nvidia[\w-]*/[\d.]+)"}},
      {akmods, "akmods", admin, command, "akmods --force"},
      {make_dkms_key, "make-dkms-key", admin, command, "dkms generate_mok"},
      {make_shim_key, "make-shim-key", admin, command, "update-secureboot-policy --new-key"},
      {enroll_key,
       "enroll-key",
       admin,
       command,
       "mokutil --import {0}",
       {R"(/(?:var/lib/(?:dkms|shim-signed/mok)|etc/pki/akmods/certs)/[\w-]+\.(?:pub|der))"}},
      {uninstall_runfile, "uninstall-runfile", admin, command, "nvidia-uninstall"},
      {blacklist_nouveau, "blacklist-nouveau", admin, edit, ""},
      {update_initramfs, "update-initramfs", admin, command, "update-initramfs -u"},
      {dracut, "dracut", admin, command, "dracut --force"},
      {ldconfig, "ldconfig", admin, command, "ldconfig"},
      {drop_loader_directory, "drop-loader-folder", admin, edit, "", {"/" + text + "(?:stubs|compat)" + text}},
      {disable_stub, "disable-stub", admin, edit, "", {"/" + text + R"(/lib(?:cuda|nvidia-ml)\.so[.\d]*)"}},
      {share_gpu, "share-gpu", admin, command, "nvidia-smi -i {0} -c DEFAULT", {address}},
      {disable_mig, "disable-mig", admin, command, "nvidia-smi -i {0} -mig 0", {address}},
      {enable_service, "enable-service", admin, command, "systemctl enable --now {0}", {"docker|nvidia-fabricmanager"}},
      {restart_docker, "restart-docker", admin, command, "systemctl restart docker"},
      {docker_service, "docker-service", admin, command, "service docker {0}", {"start|restart"}},
      {docker_snap, "docker-snap", admin, command, "snap {0} docker", {"start|restart"}},
      {add_docker_group, "add-docker-group", admin, command, "addgroup --system docker"},
      {join_group,
       "join-group",
       admin,
       command,
       "usermod -aG {0} {1}",
       {R"(docker|video|render|vglusers|gpu\w*|nvidia\w*)", user}},
      {add_user, "add-user", admin, command, "useradd --create-home --shell /bin/bash --groups sudo {0}", {user}},
      {set_password, "set-password", admin, command, "passwd {0}", {user}},
      {register_runtime, "register-runtime", admin, command, "nvidia-ctk runtime configure --runtime=docker"},
      {mend_daemon_json, "mend-daemon-json", admin, edit, ""},
      {generate_cdi,
       "generate-cdi",
       admin,
       command,
       "nvidia-ctk cdi generate --output={0} {..}",
       {R"(/(?:etc|run|var/run)/cdi/[\w.-]+)", "*--feature-flag|no-additional-gids-for-device-nodes"}},
      {set_no_cgroups,
       "set-no-cgroups",
       admin,
       command,
       "nvidia-ctk config --set nvidia-container-cli.no-cgroups={0} --in-place",
       {"true|false"}},
      {set_wsl_conf,
       "set-wsl-conf",
       admin,
       edit,
       "",
       {R"(boot\.systemd|user\.default|gpu\.enabled|automount\.ldconfig)", "|" + user}},
      {write_project_file, "write-project-file", own, edit, "", {path, "(?s).*"}},
      {pull_image, "pull-image", own, download, "{0} pull {1}", {path, path}},
      {build_image,
       "build-image",
       own,
       command,
       "{0} build --tag {1} {..} .",
       {path, path, R"(*--secret=id=\w+,env=\w+)"}},
      {make_venv, "make-venv", own, command, "{0} -m venv {1}", {path, path}},
      {make_venv_with_uv,
       "make-venv-with-uv",
       own,
       command,
       "{0} venv --seed --no-project --python {2} {1}",
       {path, path, path}},
      {make_conda_python,
       "make-conda-python",
       own,
       command,
       "{0} create -p {1} --override-channels -c conda-forge python={2}",
       {path, path, version}},
      {ensure_pip, "ensure-pip", own, command, "{0} -m ensurepip", {path}},
      {pip_install, "pip-install", own, command, "{0} -m pip install {..}", {path, "*" + requirement}},
      {pip_add, "pip-add", own, command, "{0} -m pip install {..}", {path, "*" + requirement}},
      {pip_uninstall, "pip-uninstall", own, command, "{0} -m pip uninstall -y {..}", {path, "*" + path}},
      {conda_install,
       "conda-install",
       own,
       command,
       "{0} install -p {1} --override-channels -c conda-forge {..}",
       {path, path, "*--force-reinstall|" + path}},
      {unpack_archives,
       "unpack-archives",
       own,
       download,
       "",
       {"toolkit|cudnn|profiler", version, version, path, text, "vendor|mirror"}},
      {link_libraries, "link-libraries", own, edit, "", {path, path}},
      {change_variable,
       "change-variable",
       own,
       edit,
       "",
       {"set|unset|prepend|drop", R"([A-Z_0-9]+)", text, "*" + text}},
      {make_directory, "make-folder", own, command, "mkdir -Force {0}", {path}},
      {enable_feature,
       "enable-feature",
       admin,
       command,
       "dism.exe /online /enable-feature /featurename:{0} /all /norestart",
       {"VirtualMachinePlatform|Microsoft-Windows-Subsystem-Linux"}},
      {start_hypervisor, "start-hypervisor", admin, command, "bcdedit.exe /set hypervisorlaunchtype Auto"},
      {update_wsl, "update-wsl", admin, command, "wsl.exe --update"},
      {install_distribution,
       "install-distribution",
       own,
       command,
       "wsl.exe --install -d {0} {..}",
       {path, "*--no-launch"}},
      {convert_distribution, "convert-distribution", own, command, "wsl.exe --set-version {0} 2", {path}},
      {stop_distribution, "stop-distribution", own, command, "wsl.exe --terminate {0}", {path}},
      {stop_wsl, "stop-wsl", own, command, "wsl.exe --shutdown"},
      {drop_wsl_setting, "drop-wsl-setting", own, edit, "", {text + R"(\.wslconfig)", R"(wsl2\.\w+)"}},
      {use_wddm, "use-wddm", admin, command, "nvidia-smi.exe -i {0} -dm 0", {address}},
      {cycle_gpus, "cycle-gpus", admin, command, ""},
      {enable_gpus, "enable-gpus", admin, command, ""},
      {copy_msbuild_files,
       "copy-msbuild-files",
       admin,
       command,
       "xcopy.exe /y /i {0} {1}",
       {programs + R"(\\MSBuildExtensions)", programs + R"(\\BuildCustomizations)"}},
      {put_first_on_machine_path, "put-first-on-machine-path", admin, edit, "", {programs, "*" + programs}},
      {install_cuda, "install-cuda", admin, download, "", {vendor + R"(\.exe)", version, R"(*[a-z_]+_\d+\.\d+)"}},
      {install_build_tools,
       "install-build-tools",
       admin,
       download,
       "",
       {microsoft, R"(Microsoft\.VisualStudio\.Component[\w.]+)"}},
      {install_cxx_runtime, "install-cxx-runtime", admin, download, "", {microsoft}},
      {install_python, "install-python", own, download, "", {R"(https://www\.python\.org/[\w./-]+)", path}},
  };
}

const std::vector<Form>& forms() {
  static const std::vector<Form> all = make_forms();
  return all;
}

/// Compiling one takes longer than the rest of a plan. Only the main thread plans.
const Pattern& compiled(const std::string& expression) {
  static std::map<std::string, Pattern> patterns;
  return patterns.try_emplace(expression, "^(?:" + expression + ")$").first->second;
}

const Form& form_of(Verb verb) {
  return *first_where(forms(), [&](const Form& form) { return form.verb == verb; });
}

}  // namespace

Change Change::from_words(const Strings& words) {
  const Form* form = first_where(forms(), [&](const Form& one) { return !words.empty() && one.name == words.front(); });
  if (form == nullptr) throw Error(strf("\"{}\" is no change that gpuready makes", join(words, " ")));
  return {form->verb, {words.begin() + 1, words.end()}};
}

Strings Change::words() const {
  Strings all{std::string(form_of(verb).name)};
  append(all, arguments);
  return all;
}

StepKind Change::kind() const { return form_of(verb).kind; }

bool Change::needs_administrator() const { return form_of(verb).administrator; }

Strings Change::command() const {
  const Form& form = form_of(verb);
  Strings filled;
  for (auto& word : gpuready::words(form.command)) {
    const auto at = word.find('{');
    if (word == "{..}") {
      append(filled, {arguments.begin() + static_cast<std::ptrdiff_t>(form.fixed()), arguments.end()});
    } else {
      filled.push_back(at == std::string::npos ? word : word.replace(at, 3, arguments.at(word[at + 1] - '0')));
    }
  }
  return filled;
}

std::string Change::fault() const {
  const Form& form = form_of(verb);
  if (arguments.size() < form.fixed() || (arguments.size() > form.fixed() && form.fixed() == form.arguments.size()))
    return strf("{} takes {} arguments", form.name, form.fixed());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string expression = i < form.fixed() ? form.arguments[i] : form.arguments.back().substr(1);
    if (!compiled(expression).in(arguments[i]) || (form.administrator && contains(arguments[i], "..")))
      return strf("{} does not take \"{}\"", form.name, arguments[i]);
  }
  return "";
}

}  // namespace gpuready
