// NVIDIA's redistributable archives.

#include "apply/extract.hpp"
#include "apply/perform.hpp"
#include "apply/tools.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "config/node.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/files/sha256.hpp"
#include "host/system.hpp"
#include "host/terminal/streams.hpp"

namespace gpuready {
namespace {

/// In a finished directory: the names of its files.
constexpr const char* contents_file = ".gpuready-contents";

struct Archive {
  std::string component;
  std::string relative_path;
  std::string sha256;
  std::uint64_t size = 0;
};

void tell(const std::string& text) { write_to(Stream::error, "  " + printable(text) + "\n"); }

class Unpacker {
 public:
  explicit Unpacker(const Job& job)
      : job_(job),
        product_(job[0]),
        directory_(job.path(3)),
        downloads_(join_path(parent_path(directory_), "downloads")),
        stage_(join_path(parent_path(directory_), ".unpacking-" + file_name(directory_))) {}

  void run() {
    const FileSystem files;
    const auto contents = read_whole(join_path(directory_, contents_file));
    if (contents &&
        all_of(lines(*contents), [&](const std::string& name) { return files.exists(join_path(directory_, name)); }))
      return;
    if (!contents && files.exists(directory_))
      throw Error(strf("{} is there already, and gpuready did not make it: move it away", directory_));
    const std::vector<Archive> archives = read_manifest();
    job_.ledger.make_directories(downloads_);
    job_.ledger.record({"scratch", stage_});
    disk::remove_tree(stage_);
    require_room(archives);
    try {
      for (const auto& archive : archives) fetch(archive);
      for (const auto& archive : archives) unpack_one(archive);
      finish();
    } catch (const Error&) {
      disk::remove_tree(stage_);
      throw;
    }
    for (const auto& archive : archives) disk::remove(path_of(archive));
    disk::remove(downloads_);
  }

 private:
  [[nodiscard]] std::string redist() const { return product_ == "cudnn" ? "cudnn/redist" : "cuda/redist"; }
  [[nodiscard]] std::string vendor() const { return job_.knowledge.install.vendor + "/" + redist(); }
  [[nodiscard]] std::string path_of(const Archive& archive) const {
    return join_path(downloads_, file_name(archive.relative_path));
  }

  /// A mirror may copy NVIDIA's server from its top, from its compute directory, or just the one directory.
  [[nodiscard]] Strings mirrors() const {
    const std::string base(trim(job_[4], "/"));
    return {base + "/" + redist(), base + "/compute/" + redist(), base};
  }

  [[nodiscard]] Node find_manifest() {
    const Version version = Version::parse(job_[1]).value_or(Version());
    const bool from_mirror = job_[5] == "mirror";
    for (const auto& label :
         product_ == "cudnn" ? Strings{version.str()} : job_.knowledge.install.sources(version).labels) {
      const auto text = fetch_manifest(label, from_mirror);
      if (!text) continue;
      Node manifest = json_or_absent(decode_text(*text));
      if (manifest.kind != Node::Kind::map) throw Error(strf("redistrib_{}.json is not a manifest", label));
      return manifest;
    }
    throw Error(strf("{} has no manifest, redistrib_*.json, of {} {}", from_mirror ? "the mirror" : vendor(), product_,
                     version.str()));
  }

  /// Nothing only if every place has said "not found". A mirror may refuse the layouts that it does not have.
  [[nodiscard]] std::optional<std::string> fetch_manifest(const std::string& label, bool from_mirror) {
    const bool same_source = from_mirror || job_[4].empty();
    std::string failure;
    for (const auto& base : from_mirror ? mirrors() : Strings{vendor()}) {
      try {
        auto text = fetch_text(strf("{}/redistrib_{}.json", base, label));
        bases_ = same_source ? Strings{base} : mirrors();
        if (text) return text;
      } catch (const Error& error) {
        if (failure.empty()) failure = error.what();
      }
    }
    if (failure.empty()) return std::nullopt;
    if (same_source) throw Error(failure);
    throw Error(failure + ". The checksums come from NVIDIA; to take them from the mirror too, add --trust-mirror");
  }

  [[nodiscard]] std::vector<Archive> read_manifest() {
    static const Pattern plain_path(R"(^(?:\w[\w.+-]*/)*\w[\w.+-]*$)");
    static const Pattern checksum("^[0-9a-f]{64}$");
    const Node manifest = find_manifest();
    const std::string platform = on_windows                      ? "windows-x86_64"
                                 : own_architecture == "aarch64" ? "linux-sbsa"
                                                                 : "linux-x86_64";
    const std::string series(before(job_[2], "."));
    const Strings components = job_.knowledge.install.archives(product_);
    std::vector<Archive> archives;
    for (const auto& component : components) {
      const Node& whole = manifest[component][platform];
      const Node& entry = whole["relative_path"]   ? whole
                          : whole["cuda" + series] ? whole["cuda" + series]
                                                   : whole[series];
      if (!entry && component == components.front())
        throw Error(strf("the manifest has no {} for {} and CUDA {}", component, platform, series));
      if (!entry) continue;
      archives.push_back({component, entry["relative_path"].value, lower(entry["sha256"].value),
                          parse_number(entry["size"].value).value_or(0)});
      if (!plain_path.in(archives.back().relative_path) || !checksum.in(archives.back().sha256))
        throw Error(strf("the manifest has no usable path or checksum for {}", component));
    }
    return archives;
  }

  /// The archives, and their content, which is no smaller.
  void require_room(const std::vector<Archive>& archives) const {
    std::uint64_t needed = 0;
    for (const auto& archive : archives)
      needed += 2 * archive.size - std::min(archive.size, FileSystem().status(path_of(archive)).size);
    if (const auto room = disk::free_space(downloads_); room && *room < needed)
      throw Error(strf("the disk of {} is too full: at least {} is needed, and {} is free", downloads_,
                       format_size(needed), format_size(*room)));
  }

  /// Of the failures in a mirror's layouts, one that is not "not found" says most.
  void get(const Archive& archive) {
    std::string failure;
    for (const auto& base : bases_) {
      try {
        download(base + "/" + archive.relative_path, path_of(archive));
        bases_ = Strings{base};
        return;
      } catch (const NotFound& error) {
        if (failure.empty()) failure = error.what();
      } catch (const Error& error) {
        failure = error.what();
        if (FileSystem().status(path_of(archive)).size > 0) break;
      }
    }
    throw Error(failure);
  }

  void fetch(const Archive& archive) {
    const std::string path = path_of(archive);
    job_.ledger.record({"scratch", path});
    const std::uint64_t held = FileSystem().status(path).size;
    if (held > 0 && sha256_of(path) == archive.sha256) return;
    tell(strf("Downloading {} ({})", archive.component, format_size(archive.size)));
    // What an earlier run left is taken as the start, and given up if the whole turns out wrong.
    for (bool resumes = held > 0 && held < archive.size;; resumes = false) {
      if (!resumes) disk::remove(path);
      get(archive);
      if (sha256_of(path) == archive.sha256) return;
      if (!resumes) break;
    }
    disk::remove(path);
    throw Error(
        strf("{} does not have the SHA-256 checksum that the manifest gives, so it was thrown away", file_name(path)));
  }

  void unpack_one(const Archive& archive) const try {
    tell("Unpacking " + archive.component);
    // The profilers' own layouts would collide.
    extract(path_of(archive), archive.component.starts_with("nsight") ? join_path(stage_, archive.component) : stage_);
  } catch (const Error& error) {
    throw Error(strf("{} was not unpacked: {}", file_name(archive.relative_path), error.what()));
  }

  void link_profilers() const {
    const FileSystem files;
    disk::make_directories(stage_ + "/bin");
    for (const std::string name : {"ncu", "nsys"}) {
      for (const char* pattern : {"nsight*/", "nsight*/bin/", "nsight*/*/*/", "nsight*/*/*/bin/"}) {
        const Strings found = files.glob(stage_, pattern + name);
        if (!found.empty() && !files.exists(stage_ + "/bin/" + name))
          disk::make_link(".." + found.front().substr(stage_.size()), stage_ + "/bin/" + name);
      }
    }
  }

  void finish() const {
    const FileSystem files;
    if (product_ == "profiler") link_profilers();
    // The archives have lib, and nvcc looks in lib64.
    if (!on_windows && files.is_directory(stage_ + "/lib") && !files.exists(stage_ + "/lib64"))
      disk::make_link("lib", stage_ + "/lib64");
    const Strings names = disk::walk(stage_);
    const Strings wanted = product_ == "toolkit" ? Strings{"bin/nvcc", "bin/nvcc.exe"}
                           : product_ == "cudnn" ? Strings{"lib/libcudnn.so*", "bin/*cudnn64_*.dll"}
                                                 : Strings{"bin/ncu", "bin/nvprof"};
    if (!any_of(names, [&](const std::string& name) { return matches_any(wanted, name); }))
      throw Error(strf("the archives hold no {}", wanted.front()));
    write_file(join_path(stage_, contents_file), join(names, "\n") + "\n");
    if (!files.exists(directory_)) {
      job_.ledger.list_tree(job_.ledger.records().size(), stage_);
      job_.ledger.record({"tree", directory_});
      return disk::rename(stage_, directory_);
    }
    // A directory that has lost some of its files gets those back, and keeps the rest as they are.
    job_.ledger.lasting("the files that were put back into " + directory_ + " stay");
    for (const auto& name : names) {
      if (!files.exists(join_path(directory_, name)))
        disk::rename(join_path(stage_, name), join_path(directory_, name));
    }
    disk::remove_tree(stage_);
  }

  const Job& job_;
  std::string product_;
  std::string directory_;
  std::string downloads_;
  /// All is unpacked here, and then takes its name in one step.
  std::string stage_;
  /// Where the archives may lie, likeliest first.
  Strings bases_;
};

}  // namespace

void unpack(const Job& job) { Unpacker(job).run(); }

}  // namespace gpuready
