// Finds the packages that have CUDA code, and simulates loading them. Nothing is known of most, so whatever a package
// could arrange in its Python code, such as choosing among its files, counts in its favour.
#include <set>

#include "base/pattern.hpp"
#include "msg/probe.hpp"
#include "probe/python/python.hpp"
#include "probe/toolkit/toolkit.hpp"

namespace gpuready {
namespace {

std::string without_digits(std::string text) {
  std::erase_if(text, is_digit);
  return text;
}

std::optional<std::string> editable_source(const Context& context, const Package& package) {
  static const Pattern place(R"re("editable": ?true.*"url": ?"file://([^"]+)")re");
  const auto match = place.first(context.read_value(package.metadata_directory + "/direct_url.json").value_or(""));
  return match ? std::optional(match->groups[0]) : std::nullopt;
}

/// Returns the shared objects in the source tree of a package that is installed as editable.
Strings editable_objects_of(const Context& context, const Package& package) {
  const auto source = editable_source(context, package);
  if (!source) return {};
  Strings paths;
  for (const auto& name : words(context.text(package.metadata_directory + "/top_level.txt"), "\r\n")) {
    for (const char* inner : {"", "/src", "/python"})
      append(paths, context.glob_each(*source + inner, {name + ".*so", name + "/*.so", name + "/*/*.so"}));
  }
  return paths;
}

/// Returns the shared objects that a package's RECORD lists, other than those for another Python.
Strings shared_objects_of(const Context& context, const Python& python, const Package& package) {
  const std::string own_tag = python.version ? strf(".cpython-3{}", python.version->minor_part()) : ".cpython-";
  const std::string record = context.files.read_bytes(package.metadata_directory + "/RECORD", 32U << 20U).value_or("");
  Strings paths = contains(record, "__editable__") ? editable_objects_of(context, package) : Strings();
  for (std::size_t at = record.find(".so"); at != std::string::npos; at = record.find(".so", at + 1)) {
    const std::size_t start = record.rfind('\n', at) + 1;
    const std::size_t end = record.find_first_not_of(".0123456789", at + 3);
    if (end == std::string::npos || record[end] != ',') continue;
    paths.push_back(join_path(package.directory, std::string_view(record).substr(start, end - start)));
  }
  std::erase_if(paths, [&](const std::string& path) {
    return contains(file_name(path), ".cpython-") && !contains(file_name(path), own_tag);
  });
  return paths;
}

class ExtensionReader {
 public:
  ExtensionReader(const Context& context, const System& system, const Python& python)
      : context_(context),
        system_(system),
        python_(python),
        cuda_(context.knowledge().cuda),
        table_(context.knowledge().frameworks.extensions),
        of_host_(table_.host_symbols) {}

  std::optional<Extension> read(const Package& package) {
    opened_.clear();
    if (is_skipped(package)) return std::nullopt;
    const FrameworkInfo* info = context_.knowledge().frameworks.extension_in(package.name);
    const ExtensionInfo* known = info == nullptr ? nullptr : &info->extension;
    Extension facts{.package = package.name, .version = package.version, .directory = package.directory};
    if (known != nullptr && known->compiles) find_build_tools(facts);
    if (known != nullptr && known->only_as_goal) return facts;
    Strings files = shared_objects_of(context_, python_, package);
    std::erase_if(files, [&](const std::string& path) { return !is_loadable(path); });
    Strings linked;
    for (const auto& path : files) {
      const Strings needed = needed_by(path);
      const bool uses_host = any_of(needed, [&](const auto& name) { return matches_any(table_.host_libraries, name); });
      facts.uses_host = facts.uses_host || uses_host;
      if (uses_host || any_of(needed, [&](const auto& name) { return cuda_.library(name) != nullptr; }))
        linked.push_back(path);
    }
    if (known == nullptr && linked.empty()) return std::nullopt;
    read_metadata(package, facts);
    const bool has_variants = known != nullptr && !known->variants.empty();
    facts.uses_host = facts.uses_host || has_variants;
    if (facts.uses_host && !host().cuda) return facts;

    const Strings loaded = has_variants ? pick_variant(*known, files, facts) : without_variants(linked);
    for (const auto& path : loaded) load(path, known != nullptr, files, facts);
    if (known == nullptr && !facts.uses_host && has_working_module(files, facts)) facts.lacked_libraries.clear();
    if (known != nullptr) open_listed(*known, files, facts);
    if (known != nullptr || (facts.uses_host && facts.wanted == Extension::Wanted::itself && !loaded.empty()))
      read_kernels(has_variants ? loaded : files, facts);
    facts.cpu_only =
        known != nullptr && known->engine && !files.empty() && !facts.from_conda && linked.empty() && !facts.kernels &&
        !any_of(files, [&](const auto& path) { return matches_any(known->other_backends, file_name(path)); });
    return facts;
  }

 private:
  /// Frameworks have readers of their own. Of NAME-cu12 and NAME-cu13, either may be the one that is used.
  [[nodiscard]] bool is_skipped(const Package& package) const {
    const auto is_twin = [&](const Package& other) {
      return other.name != package.name && without_digits(other.name) == without_digits(package.name);
    };
    return matches_any(table_.ignored, package.name) || python_.package(package.name) != &package ||
           (contains(package.name, "-cu") && any_of(python_.packages, is_twin)) ||
           any_of(context_.knowledge().frameworks.all(), [&](const FrameworkInfo& info) {
             return info.provided_by(package.name) || (info.accompanied_by(package.name) && info.id != table_.host);
           });
  }

  void read_metadata(const Package& package, Extension& facts) {
    const std::string installer = context_.read_value(package.metadata_directory + "/INSTALLER").value_or("");
    facts.from_conda = installer == "conda";
    facts.is_editable = editable_source(context_, package).has_value();
    facts.wanted = how_wanted(package, installer);
    facts.brought_by = extensions_above(package.name);
    for (const auto& user : users_of(package.name)) {
      if (!user.specifiers.empty() && !contains(user.marker, "extra"))
        facts.pinned_by.push_back({user.name, user.specifiers});
    }
    for (const auto& requirement : read_requirements(context_, package)) {
      if (requirement.name == table_.host && requirement.marker.empty()) facts.host_releases = requirement.specifiers;
    }
  }

  [[nodiscard]] bool is_loadable(const std::string& path) const {
    const auto file = context_.libraries.file(path);
    return file && file->linkage && file->linkage->header.same_platform(context_.platform);
  }

  [[nodiscard]] Strings needed_by(const std::string& path) const {
    return context_.libraries.file(path)->linkage.value_or(Linkage()).needed;
  }

  /// The process after the host's import, or a bare interpreter's.
  const ImportedFramework& host() {
    if (!host_) host_ = import_framework(context_, system_, python_, table_.host);
    return *host_;
  }

  /// Returns the others' requirements of this package, each under the name of the package that has it.
  const std::vector<Requirement>& users_of(const std::string& package) {
    if (!users_) {
      users_.emplace();
      for (const auto& other : python_.packages) {
        for (auto& requirement : read_requirements(context_, other)) {
          const std::string needed = std::exchange(requirement.name, other.name);
          if (needed != other.name) (*users_)[needed].push_back(std::move(requirement));
        }
      }
    }
    return (*users_)[package];
  }

  Strings extensions_above(const std::string& package) {
    Strings above{package};
    Strings ids;
    for (std::size_t i = 0; i < above.size(); ++i) {
      for (const auto& user : users_of(above[i])) {
        if (contains(user.marker, "extra") || has(above, user.name)) continue;
        above.push_back(user.name);
        if (const FrameworkInfo* info = context_.knowledge().frameworks.extension_in(user.name))
          add_once(ids, info->id);
      }
    }
    return ids;
  }

  Extension::Wanted how_wanted(const Package& package, const std::string& installer) {
    // Other installers mark every package so.
    if (installer == "pip" && context_.files.exists(package.metadata_directory + "/REQUESTED"))
      return Extension::Wanted::itself;
    const auto& users = users_of(package.name);
    if (users.empty()) return Extension::Wanted::itself;
    if (!all_of(users, [](const Requirement& one) { return contains(one.marker, "extra"); }))
      return Extension::Wanted::required;
    return installer == "pip" ? Extension::Wanted::optional : Extension::Wanted::itself;
  }

  /// Files whose names differ only in digits are for different releases of something, and none need load.
  static Strings without_variants(const Strings& paths) {
    std::map<std::string, int> alike;
    for (const auto& path : paths) ++alike[without_digits(path)];
    Strings single = paths;
    std::erase_if(single, [&](const std::string& path) { return alike.at(without_digits(path)) > 1; });
    return single;
  }

  Strings pick_variant(const ExtensionInfo& known, const Strings& files, Extension& facts) {
    std::map<Version, std::string> variants;
    for (const auto& path : files) {
      const std::string name = file_name(path);
      const auto cuda =
          wildcard_match(known.variants, name) ? cuda_of_tag(name.substr(name.find("_cu") + 1)) : std::nullopt;
      if (cuda) variants.emplace(*cuda, path);
    }
    const auto forced = context_.environment.filled(known.variable);
    const Version wanted = forced ? cuda_of_tag("cu" + *forced).value_or(Version()) : host().cuda->first(2);
    if (variants.contains(wanted)) return {variants.at(wanted)};
    const bool settles = !forced && known.nearest_if.size() == 2 &&
                         contains(context_.text(join_path(facts.directory, known.nearest_if[0])), known.nearest_if[1]);
    Strings nearest;
    for (const auto& [cuda, path] : variants) {
      if (settles && cuda.major_part() == wanted.major_part() && (cuda < wanted || nearest.empty())) nearest = {path};
      facts.other_variants.push_back(cuda);
    }
    if (!nearest.empty()) facts.other_variants.clear();
    facts.variant_is_forced = forced.has_value();
    return nearest;
  }

  /// With `as_linked`, the package is known not to look for NVIDIA's wheels by itself.
  void note_lacked(const LoadedLibrary& library, bool as_linked, const Strings& files, Extension& facts) const {
    LackedLibrary lacked{library.name, library.needed_by, "", cuda_.cuda_behind(library.name)};
    const auto is_it = [&](const std::string& path) { return file_name(path) == lacked.name; };
    Strings copies =
        wheel_copies(context_, python_.directories, lacked.name, lacked.cuda.value_or(Version()).major_part());
    if ((!copies.empty() && !as_linked) || any_of(files, is_it)) return;
    for (const auto& directory : copies.empty() ? toolkit_library_directories(context_) : Strings())
      append(copies, context_.files.glob(directory, lacked.name));
    if (!copies.empty()) lacked.other_copy = copies.front();
    facts.lacked_libraries.push_back(std::move(lacked));
  }

  void load(const std::string& path, bool as_linked, const Strings& files, Extension& facts) {
    ProcessImage process = host().process;
    const ProcessImage::Id first = process.size();
    process.open(path);
    bool complete = true;
    for (auto id = first; id < process.size(); ++id) {
      if (!process[id].absent() || cuda_.is_driver_library(process[id].name)) continue;
      complete = false;
      if (cuda_.library(process[id].name) != nullptr) note_lacked(process[id], as_linked, files, facts);
    }
    for (ProcessImage::Id id = 1; id < process.size() && (as_linked || facts.uses_host); ++id) {
      LoadedLibrary library = process[id];
      std::erase_if(library.missing_versions,
                    [&](const auto& gap) { return !context_.files.same_file(gap.wanted_by, path); });
      if (!library.missing_versions.empty() && cuda_.library(library.name) == nullptr) facts.too_old_library = library;
    }
    if (complete && facts.uses_host && facts.unresolved_in.empty()) check_host_symbols(path, process, files, facts);
  }

  /// Whether some Python module of the package needs none of the lacking libraries. They may then serve a plug-in only.
  bool has_working_module(const Strings& files, const Extension& facts) const {
    const auto lacks = [&](const std::string& path) {
      return any_of(facts.lacked_libraries, [&](const LackedLibrary& one) { return has(needed_by(path), one.name); });
    };
    Strings modules = files;
    std::erase_if(modules, [](const std::string& path) { return file_name(path).starts_with("lib"); });
    return modules.empty() || !all_of(modules, lacks);
  }

  const ElfFile* elf(const std::string& path) {
    const auto [entry, added] = opened_.try_emplace(path);
    try {
      if (added) entry->second.second.emplace(*(entry->second.first = context_.files.open(path)));
    } catch (const Error&) {
      return nullptr;
    }
    return entry->second.second ? &*entry->second.second : nullptr;
  }

  bool exported_by(const Strings& paths, const std::string& symbol) {
    return any_of(paths, [&](const std::string& path) { return elf(path) != nullptr && elf(path)->exports(symbol); });
  }

  void check_host_symbols(const std::string& path, const ProcessImage& process, const Strings& files,
                          Extension& facts) {
    Strings hosts;
    Strings others = files;
    for (ProcessImage::Id id = 1; id < process.size(); ++id) {
      if (const auto& found = process[id].path)
        (matches_any(table_.host_libraries, file_name(*found)) ? hosts : others).push_back(*found);
    }
    if (elf(path) == nullptr || hosts.empty()) return;
    Strings missing;
    for (const auto& symbol : elf(path)->undefined_symbols()) {
      if (!of_host_.in(symbol) || resolved_.contains(symbol)) continue;
      if (exported_by(hosts, symbol)) {
        resolved_.insert(symbol);
      } else if (!exported_by(others, symbol)) {
        missing.push_back(symbol);
      }
    }
    if (missing.empty()) return;
    facts.unresolved_in = path;
    facts.unresolved_symbol = missing.front();
    facts.unresolved_count = static_cast<int>(missing.size());
    // A std::string is spelled in one of two ways, by the ABI.
    const auto is_new = [](const std::string& symbol) { return contains(symbol, "cxx11"); };
    const auto is_old = [](const std::string& symbol) { return contains(symbol, "RKSs") || contains(symbol, "ESs"); };
    const bool host_is_new = any_of(hosts, [&](const std::string& one) {
      return elf(one) != nullptr && any_of(elf(one)->undefined_symbols(), is_new);
    });
    if (const auto* telling = host_is_new ? first_where(missing, is_old) : first_where(missing, is_new)) {
      facts.unresolved_symbol = *telling;
      facts.cxx11_abi = !host_is_new;
    }
  }

  void open_listed(const ExtensionInfo& known, const Strings& files, Extension& facts) {
    for (const auto& path : known.opens.empty() ? Strings() : files) {
      Strings names;
      for (const auto& stem : known.opens) {
        if (const auto name = elf(path) != nullptr ? name_opened_by(*elf(path), stem) : std::nullopt)
          names.push_back(*name);
      }
      if (const auto cudnn = file_name(path).starts_with("libcudnn-") ? version_in_name(path, 1) : std::nullopt)
        names.push_back(strf("libcudnn_{}.so.{}", *cudnn < Version{9} ? "ops_infer" : "ops", cudnn->major_part()));
      for (const auto& name : names) {
        ProcessImage process = host().process;
        const ProcessImage::Id caller = process.open(path);
        const LoadedLibrary library = process[process.open(name, caller)];
        if (library.absent()) note_lacked(library, true, files, facts);
      }
    }
  }

  void find_build_tools(Extension& facts) const {
    const Environment& environment = context_.environment;
    if (!environment.known()) return;
    facts.lacks_compiler =
        !environment.filled("CC") && !context_.find_program("gcc") && !context_.find_program("clang");
    const Strings& sign = table_.links_libcuda_if;
    if (sign.size() != 2 || !contains(context_.text(join_path(facts.directory, sign[0]), 8192), sign[1])) return;
    ProcessImage process(context_.libraries, python_.interpreter, context_.platform);
    const auto driver = process[process.open("libcuda.so.1")].path;
    if (!driver) return;
    const Strings directories =
        concat(words(context_.variable("LIBRARY_PATH"), ":"),
               {context_.variable("TRITON_LIBCUDA_PATH"), parent_path(*driver), "/usr/lib", "/usr/lib64",
                "/usr/local/lib", strf("/usr/lib/{}-linux-gnu", system_.architecture)});
    if (!any_of(directories, [&](const std::string& one) { return context_.files.exists(one + "/libcuda.so"); }))
      facts.unlinkable_libcuda = *driver;
  }

  /// A package with more files than this has them made for each use, and is not judged.
  void read_kernels(const Strings& files, Extension& facts) const {
    if (files.size() > 64) return;
    DeviceCode all;
    for (const auto& path : files) all.merge(context_.device_code(path).value_or(DeviceCode()));
    if (!all.empty()) facts.kernels = all;
  }

  const Context& context_;
  const System& system_;
  const Python& python_;
  const CudaTable& cuda_;
  const ExtensionTable& table_;
  Pattern of_host_;
  std::optional<ImportedFramework> host_;
  std::optional<std::map<std::string, std::vector<Requirement>>> users_;
  std::set<std::string> resolved_;
  std::map<std::string, std::pair<std::unique_ptr<ByteSource>, std::optional<ElfFile>>> opened_;
};

}  // namespace

std::optional<std::string> name_opened_by(const ElfFile& file, const std::string& stem) {
  const auto strings = file.section(".rodata");
  if (!strings) return std::nullopt;
  const Slice text(file.source(), strings->offset, strings->size);
  const auto at = text.find(stem + ".so.");
  return at ? std::optional(text.read_string(*at)) : std::nullopt;
}

std::vector<Extension> probe_extensions(const Context& context, const System& system, const Python& python) {
  std::vector<Extension> extensions;
  if (python.windows) return extensions;
  ExtensionReader reader(context, system, python);
  for (const auto& package : python.packages) {
    try {
      if (auto extension = reader.read(package)) extensions.push_back(std::move(*extension));
    } catch (const Error& error) {
      context.note_unknown(msg::libraries_of(package.name), error.message());
    }
  }
  return extensions;
}

}  // namespace gpuready
