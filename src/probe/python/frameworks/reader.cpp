#include "probe/python/frameworks/reader.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "probe/layers.hpp"
#include "probe/python/wheels.hpp"

namespace gpuready {

FrameworkReader::FrameworkReader(const Context& its_context, const System& its_system, const Python& its_python,
                                 std::string directory, Framework known)
    : context(its_context),
      system(its_system),
      python(its_python),
      // The interpreter matters: conda's has an RPATH, which every library without a RUNPATH inherits.
      process(context.libraries, python.windows ? "" : python.interpreter, context.platform),
      facts(std::move(known)),
      directory_(std::move(directory)),
      first_own_(process.size()) {
  note_if_lost(facts.id + "/__init__.py");
}

std::string FrameworkReader::path(const std::string& relative) const { return join_path(directory_, relative); }

Strings FrameworkReader::glob(const std::string& pattern) const { return context.files.glob(directory_, pattern); }

std::string FrameworkReader::text(const std::string& relative) const {
  return context.files.read_text(path(relative), 512U << 10U).value_or("");
}

void FrameworkReader::set_build(Framework::Build build, const std::string& evidence) {
  facts.build = build;
  facts.build_evidence = evidence;
}

void FrameworkReader::note_if_lost(const std::string& relative) {
  if (context.files.status(path(relative)).kind != native::Kind::missing || facts.package.metadata_directory.empty())
    return;
  const std::string record = context.files.read_text(facts.package.metadata_directory + "/RECORD").value_or("");
  if (!contains("\n" + record, "\n" + relative + ",")) return;
  facts.libraries.push_back(
      {.library = {.name = path(relative), .needed_by = facts.package.metadata_directory + "/RECORD"}});
}

std::optional<FrameworkReader::Id> FrameworkReader::open_own(const std::string& relative) {
  note_if_lost(relative);
  if (!context.files.exists(path(relative))) return std::nullopt;
  driver_caller_ = process.open(path(relative));
  return driver_caller_;
}

bool FrameworkReader::preload(const std::string& pattern) {
  finds_wheels = true;
  const Strings copies =
      wheel_copies(context, python.directories, pattern, facts.cuda.value_or(Version()).major_part());
  if (!copies.empty()) process.open(copies.front());
  return !copies.empty();
}

std::optional<std::string> FrameworkReader::soname(const std::string& stem) const {
  if (stem == "libcudnn") {
    return facts.cudnn_wanted ? std::optional(strf("libcudnn.so.{}", facts.cudnn_wanted->major_part())) : std::nullopt;
  }
  const CudaLibrary* library = context.knowledge().cuda.library(stem);
  if (library == nullptr || !facts.cuda) return std::nullopt;
  return library->soname(*facts.cuda);
}

void FrameworkReader::open_cuda_library(const std::string& stem, Id caller, bool optional) {
  const auto name = soname(stem);
  if (!name) return;
  if (optional && !process.find(*name)) optional_libraries.push_back(*name);
  process.open(*name, caller);
}

void FrameworkReader::read_kernels(const std::string& relative) {
  if (facts.kernels || !context.files.is_file(path(relative))) return;
  auto code = context.device_code(path(relative));
  if (!code || code->empty()) return;
  facts.kernels = std::move(code);
  facts.kernels_file = path(relative);
}

std::optional<Version> FrameworkReader::linked_cuda(const std::string& relative) const {
  const auto file = context.libraries.file(path(relative));
  std::optional<Version> cuda;
  const auto dll = python.windows ? context.pe_file(path(relative)) : std::nullopt;
  for (const auto& name : dll ? dll->imports : file && file->linkage ? file->linkage->needed : Strings()) {
    cuda = std::max(cuda, context.knowledge().cuda.cuda_behind(name));
  }
  return cuda;
}

void FrameworkReader::find_xla_files() {
  Strings roots{"/usr/local/cuda", "/opt/cuda", python.prefix, path(facts.id + "/cuda"), path("jaxlib/cuda")};
  for (const auto& directory : python.directories) append(roots, context.files.glob(directory, "nvidia/cu*"));
  for (const char* name : {"CUDA_HOME", "CUDA_DIR", "CUDA_ROOT"})
    roots.push_back(context.environment.get(name).value_or("/"));
  roots.emplace_back(before(after(context.environment.get("XLA_FLAGS").value_or(""), "--xla_gpu_cuda_data_dir="), " "));
  const auto any_root_has = [&](const char* file) {
    return any_of(
        roots, [&](const std::string& root) { return !root.empty() && context.files.is_file(join_path(root, file)); });
  };
  if (!any_root_has("nvvm/libdevice/libdevice.10.bc")) facts.missing_jit_files.emplace_back("libdevice.10.bc");
  if (!any_root_has("bin/ptxas") && !context.find_program("ptxas")) facts.missing_jit_files.emplace_back("ptxas");
}

int FrameworkReader::absent_cuda_libraries() const {
  int count = 0;
  for (Id id = first_own_; id < process.size(); ++id) {
    if (process[id].absent() && context.knowledge().cuda.library(process[id].name) != nullptr) ++count;
  }
  return count;
}

std::optional<Requirement> FrameworkReader::requirement_for(const CudaLibrary& library) const {
  if (!facts.cuda) return std::nullopt;
  const std::string wheel = library.wheel_for(facts.cuda->major_part());
  const FrameworkInfo& info = context.knowledge().frameworks.at(facts.id);
  const auto asks_for = [](const Package& package, const std::string& name) {
    return first_where(package.requirements, [&](const Requirement& requirement) { return requirement.name == name; });
  };
  if (const auto* own = asks_for(facts.package, wheel)) return *own;
  for (const auto& package : python.packages) {
    const bool speaks_for_it = package.name == "cuda-toolkit" ? asks_for(facts.package, package.name) != nullptr
                                                              : info.accompanied_by(package.name);
    if (const auto* found = speaks_for_it ? asks_for(package, wheel) : nullptr) return *found;
  }
  return std::nullopt;
}

bool FrameworkReader::worth_keeping(Id id) const {
  const LoadedLibrary& library = process[id];
  const CudaTable& cuda = context.knowledge().cuda;
  if (id == 0 || cuda.is_driver_library(library.name)) return false;
  // cuDNN and its parts are kept apart, once it is found.
  if (file_name(library.name).starts_with("libcudnn")) return !facts.cudnn && library.absent();
  if (cuda.library(library.name) != nullptr) return true;
  if (library.absent()) return id >= first_own_ && system.has_c_library && library.name != "libz.so.1";
  return !library.loads();
}

/// Looks for the copy that was meant to load, where it is not the one that does.
void FrameworkReader::compare_copies(FrameworkLibrary& library) const {
  const std::string& name = library.library.name;
  const auto& loaded = library.library.path;
  Strings own = wheel_copies(context, python.directories, name, facts.cuda.value_or(Version()).major_part());
  append(own, glob(facts.id + "/lib/" + name));
  if (python.kind == "conda") append(own, context.files.glob(python.prefix + "/lib", name));
  if (loaded && any_of(own, [&](const std::string& copy) { return context.files.same_file(copy, *loaded); })) return;
  library.other_copy_is_own = !own.empty();
  for (const auto& directory : own.empty() && !loaded ? toolkit_library_directories(context) : Strings()) {
    append(own, context.files.glob(directory, name));
  }
  if (own.empty()) return;
  library.other_copy = own.front();
  if (!loaded || !library.library.damage.empty() || !facts.cuda) return;
  if (context.files.status(*loaded).size == context.files.status(own.front()).size && library.library.loads()) {
    library.other_copy.clear();  // the same release, installed twice
    return;
  }
  const auto code = library.version ? std::nullopt : context.device_code(*loaded);
  const auto built = code ? context.knowledge().cuda.toolkit_of(*code) : std::nullopt;
  const auto* release = context.knowledge().cuda.release(*facts.cuda);
  // Two releases can share a PTX version, so the framework's own is the measure.
  library.from_older_cuda =
      built && release != nullptr && built < context.knowledge().cuda.first_with_ptx(release->ptx);
}

void FrameworkReader::name_wheel(FrameworkLibrary& library) const {
  const CudaLibrary* known = context.knowledge().cuda.library(library.library.name);
  if (known == nullptr) return;
  if (const auto requirement = requirement_for(*known)) {
    library.wanted = requirement->lowest();
    library.wheel = requirement->name + requirement->specifiers;
  } else if (facts.cuda && facts.cuda->major_part() >= 11) {
    library.wheel = known->wheel_for(facts.cuda->major_part());
    if (!finds_wheels)
      library.wheel_directory = path(strf("nvidia/{}/lib", known->directory_for(facts.cuda->major_part())));
  }
}

void FrameworkReader::note_cudnn_requirement() {
  const CudaLibrary* cudnn = context.knowledge().cuda.library("libcudnn");
  const auto requirement = cudnn == nullptr ? std::nullopt : requirement_for(*cudnn);
  if (const auto lowest = requirement ? requirement->lowest() : std::nullopt)
    facts.cudnn_wanted = std::max(*lowest, facts.cudnn_wanted.value_or(*lowest));
  facts.cudnn_wheel = requirement ? requirement->name + requirement->specifiers : "";
}

FrameworkLibrary FrameworkReader::describe(Id id) const {
  FrameworkLibrary result{process[id]};
  LoadedLibrary& library = result.library;
  library.name = file_name(library.name);
  result.optional = has(optional_libraries, library.name);
  if (context.knowledge().cuda.library(library.name) == nullptr) return result;
  name_wheel(result);
  if (library.path) {
    const std::string real = context.files.real_path(*library.path).value_or(*library.path);
    const auto wheels = wheels_owning(context, real);
    result.version = version_in_name(real, 3);
    if (!result.version && wheels.size() == 1) result.version = Version::parse_prefix(wheels.front().version);
  }
  compare_copies(result);
  return result;
}

Framework FrameworkReader::finish() && {
  if (facts.build != Framework::Build::cuda || python.windows) return std::move(facts);
  const CudaTable& cuda = context.knowledge().cuda;
  for (Id id = 1; id < process.size() && !facts.cudnn; ++id) {
    if (!process[id].path || !file_name(process[id].name).starts_with("libcudnn.so.")) continue;
    facts.cudnn = describe_cudnn(context, system, process, id);
  }
  for (Id id = 1; id < process.size() && !facts.cudnn_wanted; ++id) {
    facts.cudnn_wanted = Version::parse(after(process[id].name, "libcudnn.so."));
  }
  note_cudnn_requirement();
  facts.has_own_cudnn = !wheel_copies(context, python.directories, "libcudnn.so.*", 0).empty();
  process.check_symbols([&](const std::string& name) { return cuda.library(name) != nullptr; });
  if (facts.cudnn) {
    if (const auto id = process.find(facts.cudnn->library.name)) facts.cudnn->library = process[*id];
    facts.cudnn->library.name = file_name(facts.cudnn->library.name);
  }
  for (Id id = 1; id < process.size(); ++id) {
    if (!worth_keeping(id)) continue;
    // A second copy, opened by its path after the first, is not the one that names resolve to.
    if (process[id].path && process.find(file_name(process[id].name)).value_or(id) != id) continue;
    facts.libraries.push_back(describe(id));
  }
  facts.driver_library = locate_driver_library(context, process, "libcuda.so.1", driver_caller_);
  return std::move(facts);
}

}  // namespace gpuready
