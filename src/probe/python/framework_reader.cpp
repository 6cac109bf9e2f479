#include "probe/python/framework_reader.hpp"

#include "probe/driver/driver.hpp"

namespace gpuready {

FrameworkReader::FrameworkReader(const Context& its_context, const System& its_system, const Python& its_python,
                                 const FrameworkInfo& its_info, Framework known, const FrameworkReader* its_base)
    : context(its_context),
      system(its_system),
      python(its_python),
      info(its_info),
      base(its_base),
      // The interpreter matters: conda's has an RPATH, which every library without a RUNPATH inherits.
      process(base != nullptr
                  ? base->process
                  : ProcessImage(context.libraries, python.windows ? "" : python.interpreter, context.platform)),
      dlls(base != nullptr ? base->dlls : DllProcess(context, python.home)),
      // Python 3.8 changed the mode in which Windows searches for the DLLs of an extension.
      like_python(python.version && python.version < Version{3, 8} ? Search::altered : Search::restricted),
      facts(std::move(known)),
      cuda_(context.knowledge().cuda),
      directory_(facts.package.directory),
      first_own_(process.size()) {
  note_if_lost(info.module() + "/__init__.py");
  if (!info.on_import.version_file.empty())
    facts.version = python_value(text(info.on_import.version_file), "__version__").value_or(facts.version);
  if (!python.windows) return;
  // conda's Python adds the environment's own directory. Wheels keep their private copies in NAME.libs.
  if (python.kind == Python::Kind::conda) conda_dll_directories = {python.prefix + "/Library/bin"};
  append(dlls.added_directories, conda_dll_directories);
  append(dlls.added_directories, glob({"*.libs"}));
}

void FrameworkReader::set_build(Framework::Build build, Message evidence) {
  facts.build = build;
  facts.build_evidence = std::move(evidence);
}

void FrameworkReader::note_unknown_libraries(const std::string& missing_file) const {
  context.note_unknown(msg::libraries_of(info.name), msg::file_not_found(missing_file));
}

void FrameworkReader::note_if_lost(const std::string& relative) {
  if (context.files.status(path(relative)).kind != native::Kind::missing || facts.package.metadata_directory.empty())
    return;
  const std::string record = context.text(facts.package.metadata_directory + "/RECORD");
  if (!contains("\n" + record, "\n" + relative + ",")) return;
  facts.libraries.push_back(
      {.library = {.name = path(relative), .needed_by = facts.package.metadata_directory + "/RECORD"}});
}

std::optional<FrameworkReader::Id> FrameworkReader::open_own(const std::string& relative) {
  note_if_lost(relative);
  if (!context.files.exists(path(relative))) return std::nullopt;
  if (!python.windows) return driver_caller_ = process.open(path(relative));
  dlls.load(path(relative), like_python);
  return 0;
}

std::string FrameworkReader::open_variant() {
  // The version ends the name, as in libgpu.so.11.6 or gpu_cuda124.dll.
  std::multimap<std::optional<Version>, std::string, std::greater<>> variants;
  for (const auto& variant : glob(info.on_import.variants)) {
    const std::string name = file_name(variant);
    const auto suffix = version_in_name(name, 1);
    variants.emplace(suffix ? suffix : cuda_of_tag(before(name.substr(std::min(name.rfind("cu"), name.size())), ".")),
                     variant);
  }
  const auto wanted = base != nullptr && base->facts.cuda ? std::optional(base->facts.cuda->first(2)) : std::nullopt;
  if (!info.on_import.built_against.empty())
    std::erase_if(variants, [&](const auto& variant) { return !wanted || variant.first != wanted; });
  const auto load = [&](const auto& variant) {
    facts.cuda = variant.first;
    preload_listed();
    open_own(variant.second);
    return absent_cuda_libraries();
  };
  // The newest that loads is taken. If none does, the one that lacks the fewest libraries is reported.
  std::map<int, std::pair<std::optional<Version>, std::string>> by_absent;
  for (const auto& variant : variants) {
    const auto before_trial = std::pair(process, dlls);
    by_absent.emplace(load(variant), variant);
    std::tie(process, dlls) = before_trial;
  }
  if (by_absent.empty()) return "";
  load(by_absent.begin()->second);
  return by_absent.begin()->second.second;
}

Strings FrameworkReader::in_wheels(const std::string& pattern) const {
  return wheel_copies(context, python.directories, pattern, facts.cuda.value_or(Version()).major_part());
}

bool FrameworkReader::preload(const std::string& pattern) {
  finds_wheels = true;
  const Strings copies = in_wheels(pattern);
  if (python.windows) load_first_dll(pattern, copies);
  if (!python.windows && !copies.empty()) process.open(copies.front());
  return !copies.empty();
}

void FrameworkReader::preload_listed() {
  for (const auto& stem : info.on_import.preloads) {
    if (const std::string name = library_name(stem); !name.empty()) preload(name);
  }
}

std::string FrameworkReader::library_name(const std::string& stem) const {
  if (stem == "libcudnn") {
    if (!facts.cudnn_wanted) return "";
    const int major = facts.cudnn_wanted->major_part();
    return python.windows ? strf("cudnn64_{}.dll", major) : strf("libcudnn.so.{}", major);
  }
  const CudaLibrary* library = cuda_.library(stem);
  if (library == nullptr || !facts.cuda) return "";
  return (python.windows ? library->dll(*facts.cuda) : library->soname(*facts.cuda)).value_or("");
}

void FrameworkReader::open_by_name(const std::string& stem, Id caller, Need need, Search search) {
  const std::string name = library_name(stem);
  if (name.empty()) return;
  if (need == Need::optional && !process.find(name) && dlls.find(name) == nullptr) optional_libraries.push_back(name);
  if (python.windows) dlls.load(name, search, path(info.module()));
  if (!python.windows) process.open(name, caller);
}

void FrameworkReader::open_listed(Id caller) {
  for (const auto& stem : info.on_import.opens) open_by_name(stem, caller);
  for (const auto& stem : info.on_import.opens_optional) open_by_name(stem, caller, Need::optional);
}

void FrameworkReader::read_kernels(const std::string& relative) {
  if (facts.kernels || !context.files.is_file(path(relative))) return;
  auto code = context.device_code(path(relative));
  if (!code || code->empty()) return;
  facts.kernels = std::move(code);
  facts.kernels_file = path(relative);
}

std::optional<Version> FrameworkReader::linked_cuda(const std::string& relative) const {
  Strings needed;
  if (const auto file = context.libraries.file(path(relative)); file && file->linkage) needed = file->linkage->needed;
  if (const auto dll = python.windows ? context.pe_file(path(relative)) : std::nullopt) needed = dll->imports;
  std::optional<Version> cuda;
  for (const auto& name : needed) cuda = std::max(cuda, cuda_.cuda_behind(name));
  return cuda;
}

void FrameworkReader::find_xla_files(const Strings& own_roots) {
  Strings roots{"/usr/local/cuda", "/opt/cuda", python.prefix};
  for (const auto& root : own_roots) roots.push_back(path(root));
  for (const auto& directory : python.directories) append(roots, context.files.glob(directory, "nvidia/cu*"));
  for (const char* name : {"CUDA_HOME", "CUDA_DIR", "CUDA_ROOT"})
    roots.push_back(context.environment.get(name).value_or("/"));
  roots.emplace_back(before(after(context.variable("XLA_FLAGS"), "--xla_gpu_cuda_data_dir="), " "));
  const auto any_root_has = [&](const char* file) {
    return any_of(
        roots, [&](const std::string& root) { return !root.empty() && context.files.is_file(join_path(root, file)); });
  };
  if (!any_root_has("nvvm/libdevice/libdevice.10.bc")) facts.missing_jit_files.emplace_back("libdevice.10.bc");
  if (!any_root_has("bin/ptxas") && !context.find_program("ptxas")) facts.missing_jit_files.emplace_back("ptxas");
}

int FrameworkReader::absent_cuda_libraries() const {
  int count = 0;
  const auto add = [&](const LoadedLibrary& library) {
    count += library.absent() && cuda_.library(library.name) != nullptr ? 1 : 0;
  };
  for (Id id = first_own_; id < process.size(); ++id) add(process[id]);
  for (const auto& dll : dlls.dlls()) add(dll.library);
  return count;
}

std::optional<Requirement> FrameworkReader::requirement_for(const CudaLibrary& library) const {
  if (!facts.cuda) return std::nullopt;
  const std::string wheel = library.wheel_for(facts.cuda->major_part());
  const auto asks_for = [](const Package& package, const std::string& name) {
    return first_where(package.requirements, [&](const Requirement& requirement) { return requirement.name == name; });
  };
  if (const auto* own = asks_for(facts.package, wheel)) return *own;
  for (const auto& package : python.packages) {
    const bool lists_its_needs = package.name == "cuda-toolkit" ? asks_for(facts.package, package.name) != nullptr
                                                                : info.accompanied_by(package.name);
    if (const auto* found = lists_its_needs ? asks_for(package, wheel) : nullptr) return *found;
  }
  return std::nullopt;
}

bool FrameworkReader::worth_keeping(Id id) const {
  const LoadedLibrary& library = process[id];
  if (id == 0 || cuda_.is_driver_library(library.name)) return false;
  // cuDNN and its parts are kept apart, once it is found.
  if (file_name(library.name).starts_with("libcudnn")) return !facts.cudnn && library.absent();
  if (cuda_.library(library.name) != nullptr) return true;
  if (library.absent()) return id >= first_own_ && system.has_c_library && library.name != "libz.so.1";
  return !library.loads();
}

/// Looks for the copy that was meant to load, where it is not the one that does.
void FrameworkReader::compare_copies(FrameworkLibrary& library) const {
  const std::string& name = library.library.name;
  const auto& loaded = library.library.path;
  Strings own = in_wheels(name);
  append(own, glob({info.module() + "/lib/" + name}));
  if (python.kind == Python::Kind::conda) append(own, context.files.glob(python.prefix + "/lib", name));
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
  const auto built = code ? cuda_.toolkit_of(*code) : std::nullopt;
  const auto* release = cuda_.release(*facts.cuda);
  // Two releases can share a PTX version, so the comparison is with the framework's own PTX version.
  library.from_older_cuda = built && release != nullptr && built < cuda_.first_with_ptx(release->ptx);
}

void FrameworkReader::name_wheel(FrameworkLibrary& library) const {
  const CudaLibrary* known = cuda_.library(library.library.name);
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
  const CudaLibrary* cudnn = cuda_.library("libcudnn");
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
  if (cuda_.library(library.name) == nullptr) return result;
  name_wheel(result);
  if (library.path) {
    const std::string real = context.resolve(*library.path);
    const auto wheels = wheels_owning(context, real);
    result.version = version_in_name(real, 3);
    if (!result.version && wheels.size() == 1) result.version = Version::parse_prefix(wheels.front().version);
  }
  compare_copies(result);
  return result;
}

void FrameworkReader::finish() {
  if (facts.build != Framework::Build::cuda) return;
  if (python.windows) return finish_dlls();
  for (Id id = 1; id < process.size() && !facts.cudnn; ++id) {
    if (process[id].path && file_name(process[id].name).starts_with("libcudnn.so."))
      facts.cudnn = describe_cudnn(context, system, process, id);
  }
  for (Id id = 1; id < process.size() && !facts.cudnn_wanted; ++id) {
    facts.cudnn_wanted = Version::parse(after(process[id].name, "libcudnn.so."));
  }
  note_cudnn_requirement();
  facts.has_own_cudnn = !wheel_copies(context, python.directories, "libcudnn.so.*", 0).empty();
  process.check_symbols([&](const std::string& name) { return cuda_.library(name) != nullptr; });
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
}

}  // namespace gpuready
