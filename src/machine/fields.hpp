#pragma once

#include <array>

#include "machine/machine.hpp"
#include "machine/platform_fields.hpp"

// Every fact, listed once, for writing, reading and redacting a snapshot. The names are the stored format: add to
// them, and never rename one.
//
// A visitor is called with each member. `word` marks a string from a fixed vocabulary, which rules compare and which
// holds nothing private.
namespace gpuready {

constexpr std::array<const char*, 3> spellings(Gpu::Mode /*kind*/) { return {"shared", "exclusive", "prohibited"}; }
constexpr std::array<const char*, 5> spellings(DriverLibrary::Kind /*kind*/) {
  return {"driver", "stub", "compat", "wsl", "damaged"};
}
constexpr std::array<const char*, 4> spellings(DriverCall::End /*kind*/) {
  return {"returned", "not_loaded", "crashed", "timed_out"};
}
constexpr std::array<const char*, 4> spellings(Framework::Build /*kind*/) { return {"unknown", "cuda", "cpu", "rocm"}; }
constexpr std::array<const char*, 16> spellings(FoundBy /*kind*/) {
  return {"nothing",     "path",    "interpreter",    "preload",        "rpath",          "library_path",
          "runpath",     "cache",   "default_folder", "same_package",   "program_folder", "system_folder",
          "search_path", "windows", "added_folder",   "redistributable"};
}

template <typename Enum>
constexpr const char* word_for(Enum value) {
  return spellings(value).at(static_cast<std::size_t>(value));
}

template <typename Visitor>
void fields(Visitor& v, DeviceCode::Entry& x) {
  v("target", x.target);
  v("ptx_version", x.ptx_version);
  v("count", x.count);
}

template <typename Visitor>
void fields(Visitor& v, DeviceCode& x) {
  v("entries", x.entries);
  v("toolkit", x.toolkit);
  v("lowest_in_format_8", x.lowest_in_format_8);
  v("link_time_ir", x.link_time_ir);
  v("debug", x.debug);
}

template <typename Visitor>
void fields(Visitor& v, LoadedLibrary::Gap& x) {
  v.word("what", x.what);
  v("wanted_by", x.wanted_by);
}

template <typename Visitor>
void fields(Visitor& v, LoadedLibrary& x) {
  v("name", x.name);
  v("path", x.path);
  v("found_by", x.found_by);
  v("needed_by", x.needed_by);
  v("damage", x.damage);
  v("missing_versions", x.missing_versions);
  v("missing_symbols", x.missing_symbols);
  v("shadows", x.shadows);
}

template <typename Visitor>
void fields(Visitor& v, Requirement& x) {
  v.word("name", x.name);
  v("specifiers", x.specifiers);
  v.word("marker", x.marker);
}

template <typename Visitor>
void fields(Visitor& v, Gpu& x) {
  v.word("name", x.name);
  v("capability", x.capability);
  v.word("address", x.address);
  v("pci_id", x.pci_id);
  v("uuid", x.uuid);
  v.word("bound_to", x.bound_to);
  v("assumed", x.assumed);
  v("offered", x.offered);
  v("ordinal", x.ordinal);
  v("memory", x.memory);
  v("free_memory", x.free_memory);
  v("mode", x.mode);
  v("processes", x.processes);
  v("mig_without_instances", x.mig_without_instances);
  v("lost", x.lost);
  v("problem", x.problem);
  v("tcc", x.tcc);
}

template <typename Visitor>
void fields(Visitor& v, Host& x) {
  v.word("name", x.name);
  v("gpus", x.gpus);
  v("driver", x.driver);
}

template <typename Visitor>
void fields(Visitor& v, DriverLibrary& x) {
  v("path", x.path);
  v("loaded_as", x.loaded_as);
  v("found_by", x.found_by);
  v("version", x.version);
  v("kind", x.kind);
  v("damage", x.damage);
}

template <typename Visitor>
void fields(Visitor& v, KernelModule& x) {
  v("version", x.version);
  v.word("flavour", x.flavour);
}

template <typename Visitor>
void fields(Visitor& v, DkmsModule& x) {
  v.word("name", x.name);
  v("version", x.version);
  v("kernels", x.kernels);
  v("failure_log", x.failure_log);
}

template <typename Visitor>
void fields(Visitor& v, DriverCall& x) {
  v("end", x.end);
  v("code", x.code);
  v("detail", x.detail);
}

template <typename Visitor>
void fields(Visitor& v, Xid& x) {
  v("number", x.number);
  v.word("address", x.address);
  v("line", x.line);
}

template <typename Visitor>
void fields(Visitor& v, FabricManager& x) {
  v("installed", x.installed);
  v("version", x.version);
  v("running", x.running);
}

template <typename Visitor>
void fields(Visitor& v, Kernel& x) {
  v("module", x.module);
  v("module_built", x.module_built);
  v("module_exists_for_another_kernel", x.module_exists_for_another_kernel);
  v("module_presigned", x.module_presigned);
  v.word("installed_flavour", x.installed_flavour);
  v("uses_akmods", x.uses_akmods);
  v("headers_installed", x.headers_installed);
  v("dkms", x.dkms);
  v("blocked_by", x.blocked_by);
  v("secure_boot", x.secure_boot);
  v("signing_key", x.signing_key);
  v("signing_key_enrolled", x.signing_key_enrolled);
  v("nouveau_loaded", x.nouveau_loaded);
  v("nouveau_blacklisted", x.nouveau_blacklisted);
  v("uvm_loaded", x.uvm_loaded);
  v("has_modprobe_helper", x.has_modprobe_helper);
  v.word("nodes", x.nodes);
  v.word("denied_nodes", x.denied_nodes);
  v("node_group", x.node_group);
  v("xids", x.xids);
  v("log", x.log);
  v("fabric_manager", x.fabric_manager);
}

template <typename Visitor>
void fields(Visitor& v, Driver& x) {
  v("assumed", x.assumed);
  v("assumed_absent", x.assumed_absent);
  v("kernel", x.kernel);
  v("cuda", x.cuda);
  v("nvml", x.nvml);
  v("copies", x.copies);
  v("reported_version", x.reported_version);
  v("reported_cuda", x.reported_cuda);
  v("cuda_call", x.cuda_call);
  v("nvml_call", x.nvml_call);
}

template <typename Visitor>
void fields(Visitor& v, HostCompiler& x) {
  v("name", x.name);
  v("path", x.path);
  v("clang", x.clang);
  v("msvc", x.msvc);
  v("makes_32_bit_code", x.makes_32_bit_code);
  v("oldest_cuda", x.oldest_cuda);
  v("version", x.version);
  v("compiles_cxx", x.compiles_cxx);
  v("check_waived", x.check_waived);
}

template <typename Visitor>
void fields(Visitor& v, Toolkit& x) {
  v("root", x.root);
  v.word("origin", x.origin);
  v("version", x.version);
  v("nvcc_version", x.nvcc_version);
  v("nvcc", x.nvcc);
  v.word("missing_parts", x.missing_parts);
  v("headers_version", x.headers_version);
  v("nvvm_version", x.nvvm_version);
  v("targets", x.targets);
  v("newest_gcc", x.newest_gcc);
  v("newest_clang", x.newest_clang);
  v("oldest_msvc", x.oldest_msvc);
  v("newest_msvc", x.newest_msvc);
  v("msbuild_files", x.msbuild_files);
  v.word("declared_noexcept", x.declared_noexcept);
  v("compiler", x.compiler);
  v("on_path", x.on_path);
  v("is_cuda_home", x.is_cuda_home);
  v("is_default", x.is_default);
}

template <typename Visitor>
void fields(Visitor& v, Cudnn::Part& x) {
  v("library", x.library);
  v("version", x.version);
  v("beside_main", x.beside_main);
}

template <typename Visitor>
void fields(Visitor& v, Cudnn& x) {
  v("library", x.library);
  v("version", x.version);
  v("cuda_major", x.cuda_major);
  v("kernels", x.kernels);
  v("parts", x.parts);
  v("zlib_missing", x.zlib_missing);
  v.word("wheels", x.wheels);
}

template <typename Visitor>
void fields(Visitor& v, Package& x) {
  v("name", x.name);
  v("version", x.version);
  v("folder", x.directory);
  v("metadata_folder", x.metadata_directory);
  v("from_conda", x.from_conda);
  v("requirements", x.requirements);
  v.word("requires_python", x.requires_python);
  v("built_for_python", x.built_for_python);
  v("cuda", x.cuda);
  v("cpu_only", x.cpu_only);
}

template <typename Visitor>
void fields(Visitor& v, FrameworkLibrary& x) {
  v("library", x.library);
  v("version", x.version);
  v("wanted", x.wanted);
  v.word("wheel", x.wheel);
  v("wheel_folder", x.wheel_directory);
  v("other_copy", x.other_copy);
  v("other_copy_is_own", x.other_copy_is_own);
  v("from_older_cuda", x.from_older_cuda);
  v("optional", x.optional);
  v("ignores_path", x.ignores_path);
  v("needed_by_toolset", x.needed_by_toolset);
}

template <typename Visitor>
void fields(Visitor& v, Framework& x) {
  v.word("id", x.id);
  v("package", x.package);
  v("version", x.version);
  v("build", x.build);
  v("build_evidence", x.build_evidence);
  v("cuda", x.cuda);
  v("kernels", x.kernels);
  v("kernels_file", x.kernels_file);
  v("libraries", x.libraries);
  v("cudnn", x.cudnn);
  v("cudnn_wanted", x.cudnn_wanted);
  v.word("cudnn_wheel", x.cudnn_wheel);
  v("has_own_cudnn", x.has_own_cudnn);
  v("driver_library", x.driver_library);
  v.word("needs_call", x.needs_call);
  v.word("missing_jit_files", x.missing_jit_files);
}

template <typename Visitor>
void fields(Visitor& v, Python& x) {
  v("prefix", x.prefix);
  v("interpreter", x.interpreter);
  v.word("kind", x.kind);
  v("version", x.version);
  v("windows", x.windows);
  v("home", x.home);
  v("folders", x.directories);
  v("fully_read", x.fully_read);
  v("externally_managed", x.externally_managed);
  v("packages", x.packages);
  v("frameworks", x.frameworks);
  v("stranded_folder", x.stranded_directory);
  v.word("stranded_frameworks", x.stranded_frameworks);
}

template <typename Visitor>
void fields(Visitor& v, Unknown& x) {
  v("fact", x.fact);
  v("reason", x.reason);
}

template <typename Visitor>
void fields(Visitor& v, PackageSource& x) {
  v.word("repository", x.repository);
  v("mirror", x.mirror);
  v("file", x.file);
  v("enabled", x.enabled);
  v("has_binaries", x.has_binaries);
  v("signed_by", x.signed_by);
  v("trusted", x.trusted);
  v("has_key", x.has_key);
}

template <typename Visitor>
void fields(Visitor& v, PackagePin& x) {
  v.word("packages", x.packages);
  v("priority", x.priority);
}

template <typename Visitor>
void fields(Visitor& v, UnfinishedPackage& x) {
  v("name", x.name);
  v.word("state", x.state);
}

template <typename Visitor>
void fields(Visitor& v, PackageState& x) {
  v("sources", x.sources);
  v("pins", x.pins);
  v("unfinished", x.unfinished);
  v("held", x.held);
  v("interrupted", x.interrupted);
  v("keyring_removed", x.keyring_removed);
  v.word("kernel_series", x.kernel_series);
  v.word("unsigned_drivers", x.unsigned_drivers);
}

template <typename Visitor>
void fields(Visitor& v, System& x) {
  v("windows", x.windows);
  v("windows_build", x.windows_build);
  v("name", x.name);
  v.word("family", x.family);
  v("release", x.release);
  v.word("architecture", x.architecture);
  v("kernel", x.kernel);
  v("glibc", x.glibc);
  v("musl", x.musl);
  v("has_c_library", x.has_c_library);
  v("in_container", x.in_container);
  v("shared_memory", x.shared_memory);
  v("tegra", x.tegra);
  v("driver_from_runfile", x.driver_from_runfile);
  v("administrator", x.administrator);
  v("user", x.user);
  v("variables", x.variables);
  v("real_library_folders", x.real_library_directories);
  v("packages", x.packages);
  v.word("codename", x.codename);
  v("package_state", x.package_state);
}

template <typename Visitor>
void fields(Visitor& v, Wsl& x) {
  v("version", x.version);
  v("distribution", x.distribution);
  v("has_dxg", x.has_dxg);
  v("has_lib_folder", x.has_lib_directory);
  v("has_libcuda", x.has_libcuda);
  v("gpu_disabled", x.gpu_disabled);
  v("ldconfig_disabled", x.ldconfig_disabled);
  v("linux_driver_files", x.linux_driver_files);
  v("windows_mounts", x.windows_mounts);
  v("project_on_windows", x.project_on_windows);
  v("memory", x.memory);
  v("swap", x.swap);
}

template <typename Visitor>
void fields(Visitor& v, Machine& x) {
  v("system", x.system);
  v("windows", x.windows);
  v("wsl", x.wsl);
  v("hosts", x.hosts);
  v("containers", x.containers);
  v("gpus", x.gpus);
  v("driver", x.driver);
  v("toolkits", x.toolkits);
  v("other_compilers", x.other_compilers);
  v("profilers", x.profilers);
  v("counters_restricted", x.counters_restricted);
  v("cudnns", x.cudnns);
  v("cublas", x.cublas);
  v("cudnns_off_path", x.cudnns_off_path);
  v("python", x.python);
  v("python_known", x.python_known);
  v("all_libraries_seen", x.all_libraries_seen);
  v("from_text", x.from_text);
  v("unknowns", x.unknowns);
  v("workplace", x.workplace);
}

}  // namespace gpuready
