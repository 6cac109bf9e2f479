#include "probe/inspect.hpp"

#include <set>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "binary/object.hpp"
#include "binary/process_image.hpp"
#include "binary/zip.hpp"
#include "probe/context.hpp"
#include "probe/windows/dll_process.hpp"

namespace gpuready {
namespace {

constexpr std::size_t most_files = 1'000'000;

class Inspector {
 public:
  Inspector(Context& context, const std::string& path) : context_(context) { result_.path = path; }

  Inspection run() && {
    const std::string path = result_.path;
    if (context_.files.is_directory(path)) {
      result_.format = "folder";
      if (!context_.files.list(path)) throw Error("permission denied");
      read_directory(path);
    } else if (const auto file = context_.files.open(path); file->read_some(0, 4) == zip_magic) {
      result_.format = lower(path).ends_with(".whl") ? "wheel" : "zip archive";
      read_archive(*file);
    } else {
      auto object = read_object(*file);
      if (!object) {
        throw Error(file->size() == 0 ? "the file is empty"
                                      : "it is not a program, a library, a cubin, PTX, a fatbin or a wheel");
      }
      result_.format = object->format;
      add(path, std::move(*object));
    }
    for (const auto& [member, header] : linked_) resolve(member, header);
    resolve_dlls();
    return std::move(result_);
  }

 private:
  void add(const std::string& path, Object object) {
    result_.code.merge(object.code);
    Strings names = object.linkage ? object.linkage->needed : object.dll_imports.value_or(Strings());
    names.push_back(object.linkage ? object.linkage->soname : object.dll_imports ? file_name(path) : "");
    for (const auto& name : names) add_once(result_.linked_names, name);
    if (!object.code.empty()) result_.members.push_back({path, std::move(object.code), names});
    if (object.dll_imports) dlls_.emplace(path, std::move(*object.dll_imports));
    if (!object.linkage) return;
    linked_.emplace_back(path, object.linkage->header);
    package_.emplace(file_name(path), path);
    package_.emplace(object.linkage->soname, path);
  }

  /// One bad member does not hide the others.
  void read_member(const std::string& path, const ByteSource& content, bool in_archive) {
    try {
      auto object = read_object(content);
      if (object && object->linkage && in_archive) context_.libraries.add_archive_member(path, *object->linkage);
      if (object) add(path, std::move(*object));
    } catch (const Error& error) {
      result_.unreadable.push_back({path, error.what()});
    }
  }

  void read_archive(const ByteSource& archive) {
    for_each_zip_member(archive, may_be_object, [&](const std::string& name, const ByteSource& content) {
      read_member(result_.path + normal_path("/" + name), content, true);
    });
  }

  void read_file_in_directory(const std::string& path) {
    const auto start = context_.files.read_bytes(path, 8);
    if (!start) return result_.unreadable.push_back({path, "permission denied"});
    if (!may_be_object(path, *start)) return;
    if (!seen_.insert(context_.files.real_path(path).value_or(path)).second) return;
    read_member(path, *context_.files.open(path), false);
  }

  /// Links to directories are not followed: they loop, and lead out.
  void read_directory(const std::string& top) {
    std::size_t count = 0;
    for (Strings pending{top}; !pending.empty();) {
      const std::string directory = std::move(pending.back());
      pending.pop_back();
      const auto names = context_.files.list(directory);
      if (!names) result_.unreadable.push_back({directory, "permission denied"});
      for (const auto& name : names.value_or(Strings())) {
        if (++count > most_files) throw Error("it holds more than the limit of 1,000,000 files");
        const std::string path = join_path(directory, name);
        const auto kind = context_.files.status(path).kind;
        if (kind == native::Kind::directory && !context_.files.link_target(path)) pending.push_back(path);
        if (kind == native::Kind::file) read_file_in_directory(path);
        if (kind == native::Kind::denied) result_.unreadable.push_back({path, "permission denied"});
      }
    }
  }

  void resolve(const std::string& path, const ElfHeader& header) {
    ProcessImage process(context_.libraries, path, header, linked_.size() > 1 ? &package_ : nullptr);
    process.check_symbols([&](const std::string& name) { return context_.knowledge().cuda.library(name) != nullptr; });
    process.find_shadowed();
    std::vector<LoadedLibrary> libraries;
    for (ProcessImage::Id id = 1; id < process.size(); ++id) {
      libraries.push_back(process[id]);
      if (process.parent(id) == 0) libraries.back().needed_by = path;
    }
    merge(std::move(libraries));
  }

  /// The members of an archive are not on the disk, so each file's imports are asked for one by one.
  void resolve_dlls() {
    DllProcess process(context_, dlls_.size() == 1 ? parent_path(dlls_.begin()->first) : "");
    process.with_delayed = true;
    for (const auto& entry : dlls_) process.package.emplace(lower(file_name(entry.first)), entry.first);
    for (const auto& [path, imports] : dlls_) {
      for (const auto& name : imports) process.load(file_name(name), DllProcess::Search::standard, path);
    }
    std::vector<LoadedLibrary> libraries;
    for (const auto& dll : process.dlls()) {
      libraries.push_back(dll.library);
      if (dll.library.found_by == FoundBy::same_package) libraries.back().damage.clear();  // it has been read already
    }
    merge(std::move(libraries));
  }

  void merge(std::vector<LoadedLibrary> libraries) {
    for (auto& library : libraries) {
      auto* known = first_where(result_.libraries, [&](const LoadedLibrary& other) {
        return other.name == library.name && other.path == library.path;
      });
      if (known == nullptr) {
        result_.libraries.push_back(std::move(library));
        continue;
      }
      for (const auto& gap : library.missing_versions) add_once(known->missing_versions, gap);
      for (const auto& gap : library.missing_symbols) add_once(known->missing_symbols, gap);
    }
  }

  Context& context_;
  Inspection result_;
  std::vector<std::pair<std::string, ElfHeader>> linked_;
  std::map<std::string, Strings> dlls_;
  /// A package's own code usually loads its libraries first, so they count as found for each other.
  std::map<std::string, std::string> package_;
  std::set<std::string> seen_;
};

}  // namespace

Inspection inspect(const std::shared_ptr<const Knowledge>& knowledge, const std::string& root,
                   const std::string& typed_path) {
  Context context(knowledge, root, LibraryStore::WithoutCache::as_the_loader_does);
  try {
    const std::string path = context.files.absolute(typed_path);
    const bool directory = context.files.is_directory(path);
    // Opened as typed, so that a refusal gives the true reason.
    if (!directory) static_cast<void>(context.files.open(path));
    return Inspector(context,
                     directory ? context.files.real_path(path).value_or(path) : context.files.in_real_directory(path))
        .run();
  } catch (const Error& error) {
    throw Error(strf("cannot read {}: {}", typed_path, error.what()));
  }
}

}  // namespace gpuready
