#include "compile/build.hpp"

#include <set>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "compile/inputs.hpp"
#include "compile/libraries.hpp"
#include "compile/system_files.hpp"
#include "host/environment.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/files/scratch_directory.hpp"
#include "host/files/sha256.hpp"
#include "host/process/attached.hpp"
#include "host/system.hpp"
#include "host/terminal/streams.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_kept = 40;

bool gives(const Strings& flags, const Strings& patterns) {
  return any_of(flags, [&](const std::string& flag) { return matches_any(patterns, flag); });
}

bool names_targets(const Strings& flags) {
  return gives(flags, {"-arch*", "--gpu-architecture*", "-gencode*", "--generate-code*"});
}

/// The directory of one build: the same one for the same sources and flags, where there is a cache to keep it in.
class Workshop {
 public:
  explicit Workshop(const std::string& key) {
    const std::string cache = cache_directory();
    try {
      if (!cache.empty() && suits_nvcc(cache)) take(join_path(cache, "builds"), short_hash(key));
    } catch (const Error&) {
      lock_.reset();  // a cache that cannot be written costs only time
    }
    if (!lock_) directory_ = scratch.path();
  }

  [[nodiscard]] std::string path(const std::string& name) const { return join_path(directory_, name); }

  const ScratchDirectory scratch;

 private:
  void take(const std::string& top, const std::string& name) {
    // The same program may be running, or being built, in another terminal.
    for (int copy = 0; copy < 8 && !lock_; ++copy) {
      directory_ = join_path(top, strf("{}-{}", name, copy));
      disk::make_directories(directory_);
      lock_ = try_lock(path("lock"));
    }
    if (!lock_) return;
    write_file(path("used"), utc_now());
    const FileSystem files;
    std::multimap<std::string, std::string, std::greater<>> by_use;
    for (const auto& used : files.glob(top, "*/used"))
      by_use.emplace(files.read_text(used).value_or(""), parent_path(used));
    std::size_t place = 0;
    for (const auto& [time, directory] : by_use) {
      if (++place > most_kept && try_lock(directory + "/lock")) disk::remove_tree(directory);
    }
  }

  std::string directory_;
  std::shared_ptr<void> lock_;
};

class Builder {
 public:
  Builder(const Situation& situation, Toolchain toolchain, const BuildRequest& request)
      : situation_(situation),
        toolchain_(std::move(toolchain)),
        request_(request),
        inputs_(find_inputs(request.sources, request.flags)) {
    if (names_targets(request.flags)) toolchain_.targets.clear();
    if (gives(request.flags, {"-ccbin*", "--compiler-bindir*"})) toolchain_.gcc.clear();
    for (const auto& typed : request.sources) add_once(sources_, files_.absolute(typed));
    copies_ = any_of(inputs_.files, [](const Inputs::File& file) { return !suits_nvcc(file.path); }) ||
              any_of(sources_, [&](const std::string& path) {
                return needs_recoding(path) || file_name(plain_path(path)) != file_name(path);
              });
    shop_ =
        std::make_shared<Workshop>(strf("{}\n{}\n{}", join(sources_, "\n"), join(request.flags, "\n"), request.debug));
  }

  Build run() {
    const std::string name = file_name(plain_path(sources_.front()));
    Build build{.program = shop_->path("out/" + name.substr(0, name.rfind('.')) + (on_windows ? ".exe" : "")),
                .hold = shop_};
    Strings arguments = arguments_for(build.program);
    const std::string state = state_of(arguments);
    const std::string record = files_.read_bytes(shop_->path("record"), ProcessResult::output_limit * 3).value_or("");
    const auto stamps = files_.read_bytes(shop_->path("stamps"), ByteSource::largest_read);
    if (!request_.force && inputs_.complete && record.starts_with(state) && stamps && stamps_hold(*stamps) &&
        files_.is_file(build.program)) {
      const std::string rest = record.substr(state.size());
      if (rest.starts_with(separately)) arguments.emplace_back(separately);
      return finish(std::move(build), arguments, std::string(after(rest, "\n")), true);
    }
    disk::remove(shop_->path("record"));
    disk::make_directories(shop_->path("out"));
    if (copies_) make_copies();
    build.compiled = true;
    const HeaderLog log(shop_->scratch.path());
    ProcessResult result = compile(arguments);
    // Device code that calls into another file, or launches kernels itself, has to be linked.
    static const Pattern needs_linking("Unresolved extern function|requires separate compilation mode");
    const bool again = !result.succeeded() && needs_linking.in(result.output) &&
                       !gives(request_.flags, {"-rdc*", "--relocatable-device-code*"});
    if (again) {
      arguments.emplace_back(separately);
      result = compile(arguments);
    }
    if (result.succeeded()) {
      write_file(shop_->path("stamps"), stamps_of(system_files(arguments, log)));
      write_file(shop_->path("record"), strf("{}{}\n{}", state, again ? separately : "", result.output));
    }
    return finish(std::move(build), arguments, result.output, result.succeeded());
  }

 private:
  static constexpr const char* separately = "-rdc=true";

  /// Notepad and PowerShell write UTF-16, which no compiler but Microsoft's reads.
  [[nodiscard]] bool needs_recoding(const std::string& path) const {
    const std::string mark = files_.read_bytes(path, 2).value_or("");
    return mark == "\xFF\xFE" || mark == "\xFE\xFF";
  }

  [[nodiscard]] std::string copy_of(const std::string& plain) const { return shop_->path("copies/" + plain); }

  [[nodiscard]] Strings arguments_for(const std::string& program) const {
    const Strings& flags = request_.flags;
    Strings arguments{"--resource-usage", "-Xptxas=-v"};
    if (request_.debug) append(arguments, {"-g", "-G"});
    const bool debugs = request_.debug || gives(flags, {"-G", "--device-debug"});
    if (!debugs && !gives(flags, {"-O*", "--optimize*"})) arguments.emplace_back("-O3");
    if (!debugs) arguments.emplace_back("-lineinfo");
    // Else Microsoft's compiler reads a source in the system's code page, and a comment can swallow a line.
    const auto& own = toolchain_.toolkit->compiler;
    const auto toolset = toolchain_.toolset ? toolchain_.toolset->toolset->version
                         : own && own->msvc ? own->version
                                            : std::nullopt;
    if (toolset >= Version{14, 10} &&
        is_utf8(files_.read_bytes(sources_.front(), FileSystem::text_limit).value_or("")) &&
        !contains(join(flags, " "), "charset"))
      arguments.emplace_back("-Xcompiler=/utf-8");
    for (const auto& directory : copies_ ? flag_values(flags, "-I", "--include-path") : Strings())
      arguments.push_back("-I" + native_path(copy_of(plain_path(files_.absolute(directory)))));
    for (const auto& path : sources_) arguments.push_back(native_path(copies_ ? copy_of(plain_path(path)) : path));
    for (std::size_t at = 0; at < flags.size(); ++at) {
      const bool apart = (flags[at] == "-I" || flags[at] == "--include-path") && at + 1 < flags.size();
      if (copies_ && (apart || matches_any({"-I*", "--include-path=*"}, flags[at]))) {
        at += apart ? 1 : 0;
      } else {
        arguments.push_back(flags[at]);
      }
    }
    append(arguments, library_flags(situation_, *toolchain_.toolkit, inputs_));
    append(arguments, {"-o", native_path(program)});
    return arguments;
  }

  [[nodiscard]] Strings system_files(const Strings& arguments, const HeaderLog& log) const {
    Strings paths = log.headers();
    append(paths, system_candidates(inputs_, arguments, toolchain_.toolkit->root));
    // The user's own files are watched by their content.
    std::set<std::string> own;
    for (const auto& file : inputs_.files) own.insert(normal_path(file.path));
    std::erase_if(paths, [&](const std::string& path) {
      return own.contains(normal_path(path)) || is_within(path, shop_->scratch.path()) ||
             is_within(path, shop_->path("copies"));
    });
    return paths;
  }

  /// All that the program depends on, but for the system's files.
  [[nodiscard]] std::string state_of(const Strings& arguments) const {
    Strings state = toolchain_.command(arguments);
    state.push_back(toolchain_.str());
    const auto& own = toolchain_.toolkit->compiler;
    for (const auto& tool : {toolchain_.toolkit->nvcc, toolchain_.gcc.empty() && own ? own->path : toolchain_.gcc}) {
      if (const auto real = tool.empty() ? std::nullopt : files_.real_path(tool))
        state.push_back(*real + " " + disk::stamp(*real));
    }
    for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH",
                             "C_INCLUDE_PATH", "INCLUDE", "LIB", "LIBRARY_PATH", "LD_RUN_PATH"})
      state.push_back(Environment::current().get(name).value_or(""));
    for (const auto& file : inputs_.files) state.push_back(file.path + " " + sha256_of(file.path));
    return join(state, "\n") + "\n.\n";
  }

  void make_copies() const {
    disk::remove_tree(shop_->path("copies"));
    for (const auto& file : inputs_.files) {
      const std::string copy = normal_path(copy_of(file.plain_path));
      if (!is_within(copy, shop_->path("copies")) || files_.exists(copy)) continue;
      disk::make_directories(parent_path(copy));
      if (needs_recoding(file.path)) {
        write_file(copy, files_.read_text(file.path, ByteSource::largest_read).value_or(""));
      } else {
        disk::copy_file(file.path, copy);
      }
    }
  }

  [[nodiscard]] ProcessResult compile(Strings arguments) const {
    request_.starting(toolchain_.command(arguments));
    const std::string& scratch = shop_->scratch.path();
    const bool bounded = contains(inputs_.code, "__launch_bounds__") && !gives(arguments, {"-keep*", "--keep*"});
    if (bounded) append(arguments, {"--keep", "--keep-dir", native_path(scratch)});
    ProcessResult result = run_nvcc(toolchain_, arguments, scratch, 24h);
    result.output += result.errors;
    std::multimap<int, std::string> bounds;
    for (const auto& ptx : bounded ? files_.glob(scratch, "*.ptx") : Strings())
      bounds.emplace(leading_number(after(file_name(ptx), ".compute_")).value_or(0),
                     launch_bounds_in(files_.read_text(ptx, ByteSource::largest_read).value_or("")));
    for (const auto& [target, text] : bounds) result.output += text;
    if (result.end != ProcessResult::End::exited)
      result.output += strf("\n{}: {}", toolchain_.toolkit->nvcc, result.reason);
    // Messages name the user's files, not their copies.
    for (const auto& file : copies_ ? inputs_.files : std::vector<Inputs::File>()) {
      for (const auto& copy : {native_path(copy_of(file.plain_path)), copy_of(file.plain_path)})
        result.output = replace_all(result.output, copy, native_path(normal_path(file.path)));
    }
    return result;
  }

  [[nodiscard]] Build finish(Build build, const Strings& arguments, const std::string& output, bool succeeded) const {
    build.succeeded = succeeded;
    build.command = toolchain_.command(arguments);
    static const Pattern asks(R"((?:-Xptxas|--ptxas-options)[ =]"?(?:\S*,)?(?:-v|--verbose)\b|-res(?:ource)?-usage)");
    build.output = read_compiler_output(output, asks.in(join(request_.flags, " ")));
    return build;
  }

  const Situation& situation_;
  Toolchain toolchain_;
  const BuildRequest& request_;
  FileSystem files_;
  Inputs inputs_;
  Strings sources_;
  /// Whether nvcc is given copies of the user's files.
  bool copies_ = false;
  std::shared_ptr<Workshop> shop_;
};

}  // namespace

std::vector<Gpu> gpus_in_flags(const Strings& flags) {
  static const Pattern target(R"(\b(?:sm|compute)_(\d+))");
  std::vector<Gpu> gpus;
  for (const auto& match : names_targets(flags) ? target.all(join(flags, " "), 100) : std::vector<Match>()) {
    const ComputeCapability capability{leading_number(match.groups[0]).value_or(0)};
    gpus.push_back({.name = capability.sm(), .capability = capability, .assumed = true});
  }
  return gpus;
}

Build build(const Situation& situation, Toolchain toolchain, const BuildRequest& request) {
  return Builder(situation, std::move(toolchain), request).run();
}

}  // namespace gpuready
