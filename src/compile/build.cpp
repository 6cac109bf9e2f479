#include "compile/build.hpp"

#include <set>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "compile/inputs.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/files/lock.hpp"
#include "host/files/scratch_directory.hpp"
#include "host/files/sha256.hpp"
#include "host/system.hpp"
#include "host/terminal/streams.hpp"
#include "msg/compile.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_kept = 40;

bool has_flag(const Strings& flags, const Strings& patterns) {
  return any_of(flags, [&](const std::string& flag) { return matches_any(patterns, flag); });
}

bool names_targets(const Strings& flags) {
  return has_flag(flags, {"-arch*", "--gpu-architecture*", "-gencode*", "--generate-code*"});
}

/// Returns the ending of what the flags ask for in place of a program; empty for a program.
std::string early_ending(const Strings& flags) {
  for (const std::string kind : {"ptx", "cubin", "fatbin"}) {
    if (has_flag(flags, {"-" + kind, "--" + kind})) return "." + kind;
  }
  if (!has_flag(flags, {"-c", "--compile", "-dc", "--device-c", "-dw", "--device-w"})) return "";
  return on_windows ? ".obj" : ".o";
}

/// The directory of one build: the same one for the same sources and flags, where there is a cache to keep it in.
class BuildDirectory {
 public:
  BuildDirectory(const Environment& environment, const std::string& key) : scratch(environment) {
    const std::string cache = cache_directory(environment);
    try {
      if (!cache.empty() && suits_nvcc(cache)) lock_one(join_path(cache, "builds"), short_hash(key));
    } catch (const Error&) {
      lock_.reset();  // a cache that cannot be written costs only time
    }
    if (!lock_) directory_ = scratch.path();
  }

  [[nodiscard]] std::string path(const std::string& name) const { return join_path(directory_, name); }

  const ScratchDirectory scratch;

 private:
  void lock_one(const std::string& top, const std::string& name) {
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
  Builder(const Environment& environment, const Situation& situation, Toolchain toolchain, const BuildRequest& request)
      : environment_(environment),
        situation_(situation),
        toolchain_(std::move(toolchain)),
        request_(request),
        inputs_(find_inputs(environment, request.sources, request.flags)) {
    if (names_targets(request.flags)) toolchain_.targets.clear();
    if (has_flag(request.flags, {"-ccbin*", "--compiler-bindir*"})) toolchain_.gcc.clear();
    for (const auto& typed : request.sources) add_once(sources_, environment_.absolute(typed));
    copies_ = any_of(inputs_.files, [](const Inputs::File& file) { return !suits_nvcc(file.path); }) ||
              any_of(sources_, [&](const std::string& path) {
                return needs_recoding(path) || file_name(plain_path(path)) != file_name(path);
              });
    directory_ = std::make_shared<BuildDirectory>(
        environment, strf("{}\n{}\n{}", join(sources_, "\n"), join(request.flags, "\n"), request.debug));
  }

  Build run() {
    const std::string name = file_name(plain_path(sources_.front()));
    Build build{.program = directory_->path("out/" + name.substr(0, name.rfind('.')) + (on_windows ? ".exe" : "")),
                .hold = directory_};
    Strings arguments = arguments_for(build.program);
    const std::string state = state_of(arguments);
    const std::string record =
        files_.read_bytes(directory_->path("record"), ProcessResult::output_limit * 3).value_or("");
    const auto stamps = files_.read_bytes(directory_->path("stamps"), ByteSource::largest_read);
    if (!request_.force && inputs_.complete && record.starts_with(state) && stamps && stamps_hold(*stamps) &&
        files_.is_file(build.program)) {
      const std::string rest = record.substr(state.size());
      if (rest.starts_with(separately)) arguments.emplace_back(separately);
      build.succeeded = true;
      return finish(std::move(build), arguments, std::string(after(rest, "\n")));
    }
    disk::remove(directory_->path("record"));
    disk::make_directories(directory_->path("out"));
    if (copies_) make_copies();
    build.compiled = true;
    ProcessResult result = compile(arguments);
    // Device code that calls into another file, or launches kernels itself, has to be linked.
    static const Pattern needs_linking("Unresolved extern function|requires separate compilation mode");
    const bool again = !result.succeeded() && needs_linking.in(result.output) &&
                       !has_flag(request_.flags, {"-rdc*", "--relocatable-device-code*"});
    if (again) {
      arguments.emplace_back(separately);
      result = compile(arguments);
    }
    if (result.succeeded()) {
      write_file(directory_->path("stamps"), stamps_of(system_files(arguments)));
      write_file(directory_->path("record"), strf("{}{}\n{}", state, again ? separately : "", result.output));
    }
    build.succeeded = result.succeeded();
    if (result.end != ProcessResult::End::exited)
      build.failure = msg::nvcc_failed({.nvcc = toolchain_.toolkit->nvcc, .reason = result.reason});
    return finish(std::move(build), arguments, result.output);
  }

 private:
  static constexpr const char* separately = "-rdc=true";

  /// Notepad and PowerShell write UTF-16, which no compiler but Microsoft's reads.
  [[nodiscard]] bool needs_recoding(const std::string& path) const {
    return has_utf16_mark(files_.read_bytes(path, 2).value_or(""));
  }

  [[nodiscard]] std::string copy_of(const std::string& plain) const { return directory_->path("copies/" + plain); }

  [[nodiscard]] Strings arguments_for(const std::string& program) const {
    const Strings& flags = request_.flags;
    Strings arguments{"--resource-usage", "-Xptxas=-v"};
    if (request_.debug) append(arguments, {"-g", "-G"});
    const bool debugs = request_.debug || has_flag(flags, {"-G", "--device-debug"});
    if (!debugs && !has_flag(flags, {"-O*", "--optimize*"})) arguments.emplace_back("-O3");
    if (!debugs) arguments.emplace_back("-lineinfo");
    // Else Microsoft's compiler reads a source in the system's code page, and a comment can swallow a line.
    const HostCompiler own = toolchain_.toolkit->compiler.value_or(HostCompiler());
    const auto version = toolchain_.toolset ? toolchain_.toolset->toolset->version : own.version;
    if ((toolchain_.toolset || own.msvc) && version >= Version{14, 10} &&
        is_utf8(files_.read_bytes(sources_.front(), FileSystem::text_limit).value_or("")) &&
        !contains(join(flags, " "), "charset"))
      arguments.emplace_back("-Xcompiler=/utf-8");
    for (const auto& directory : copies_ ? flag_values(flags, "-I", "--include-path") : Strings())
      arguments.push_back("-I" + native_path(copy_of(plain_path(environment_.absolute(directory)))));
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

  [[nodiscard]] Strings system_files(const Strings& arguments) const {
    Strings paths = logged_headers(environment_, directory_->scratch.path());
    append(paths, system_candidates(environment_, inputs_, arguments, toolchain_.toolkit->root));
    // The user's own files are watched by their content.
    std::set<std::string> own;
    for (const auto& file : inputs_.files) own.insert(normal_path(file.path));
    std::erase_if(paths, [&](const std::string& path) {
      return own.contains(normal_path(path)) || is_within(path, directory_->scratch.path()) ||
             is_within(path, directory_->path("copies"));
    });
    return paths;
  }

  /// Returns all that the program depends on, except the system's files.
  [[nodiscard]] std::string state_of(const Strings& arguments) const {
    Strings state = nvcc_command(toolchain_, arguments);
    append(state, {toolchain_.toolkit->version.value_or(Version()).str(), toolchain_.compiler()});
    const auto& own = toolchain_.toolkit->compiler;
    for (const auto& tool : {toolchain_.toolkit->nvcc, toolchain_.gcc.empty() && own ? own->path : toolchain_.gcc}) {
      if (const auto real = tool.empty() ? std::nullopt : files_.real_path(tool))
        state.push_back(*real + " " + disk::stamp(*real));
    }
    for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH",
                             "C_INCLUDE_PATH", "INCLUDE", "LIB", "LIBRARY_PATH", "LD_RUN_PATH"})
      state.push_back(environment_.get(name).value_or(""));
    for (const auto& file : inputs_.files) state.push_back(file.path + " " + sha256_of(file.path));
    return join(state, "\n") + "\n.\n";
  }

  void make_copies() const {
    disk::remove_tree(directory_->path("copies"));
    for (const auto& file : inputs_.files) {
      const std::string copy = normal_path(copy_of(file.plain_path));
      if (!is_within(copy, directory_->path("copies")) || files_.exists(copy)) continue;
      disk::make_directories(parent_path(copy));
      if (needs_recoding(file.path)) {
        write_file(copy, files_.read_text(file.path, ByteSource::largest_read).value_or(""));
      } else {
        disk::copy_file(file.path, copy);
      }
    }
  }

  [[nodiscard]] ProcessResult compile(Strings arguments) const {
    request_.starting(nvcc_command(toolchain_, arguments));
    const std::string& scratch = directory_->scratch.path();
    const bool bounded = contains(inputs_.code, "__launch_bounds__") && !has_flag(arguments, {"-keep*", "--keep*"});
    if (bounded) append(arguments, {"--keep", "--keep-dir", native_path(scratch)});
    ProcessResult result = run_nvcc(logging_headers(environment_, scratch), toolchain_, arguments, scratch, 24h);
    result.output += result.errors;
    std::multimap<int, std::string> bounds;
    for (const auto& ptx : bounded ? files_.glob(scratch, "*.ptx") : Strings())
      bounds.emplace(leading_number(after(file_name(ptx), ".compute_")).value_or(0),
                     launch_bounds_in(files_.read_text(ptx, ByteSource::largest_read).value_or("")));
    for (const auto& [target, text] : bounds) result.output += text;
    // Messages name the user's files, not their copies.
    for (const auto& file : copies_ ? inputs_.files : std::vector<Inputs::File>()) {
      for (const auto& copy : {native_path(copy_of(file.plain_path)), copy_of(file.plain_path)})
        result.output = replace_all(result.output, copy, native_path(normal_path(file.path)));
    }
    return result;
  }

  [[nodiscard]] Build finish(Build build, const Strings& arguments, const std::string& output) const {
    build.command = nvcc_command(toolchain_, arguments);
    static const Pattern asks(R"((?:-Xptxas|--ptxas-options)[ =]"?(?:\S*,)?(?:-v|--verbose)\b|-res(?:ource)?-usage)");
    build.output = read_compiler_output(output, asks.in(join(request_.flags, " ")));
    return build;
  }

  const Environment& environment_;
  const Situation& situation_;
  Toolchain toolchain_;
  const BuildRequest& request_;
  FileSystem files_;
  Inputs inputs_;
  Strings sources_;
  /// Whether nvcc is given copies of the user's files.
  bool copies_ = false;
  std::shared_ptr<BuildDirectory> directory_;
};

}  // namespace

bool stops_early(const Strings& flags) { return !early_ending(flags).empty(); }

std::string output_of(const Strings& sources, const Strings& flags, const std::string& typed) {
  if (sources.size() > 1 && stops_early(flags)) throw Error(msg::one_source_at_a_time());
  const std::string name = file_name(native::portable_path(sources.front()));
  const std::string ending = on_windows && !stops_early(flags) ? ".exe" : early_ending(flags);
  std::string output = typed.empty() ? name.substr(0, name.rfind('.')) + ending : typed;
  if (on_windows && !contains(file_name(native::portable_path(output)), ".")) output += ending;
  if (is_source_name(output) || is_header_name(output)) throw Error(msg::output_is_source_name(output));
  return output;
}

std::vector<Gpu> gpus_in_flags(const Strings& flags) {
  static const Pattern target(R"(\b(?:sm|compute)_(\d+))");
  std::vector<Gpu> gpus;
  for (const auto& match : names_targets(flags) ? target.all(join(flags, " "), 100) : std::vector<Match>()) {
    const ComputeCapability capability{leading_number(match.groups[0]).value_or(0)};
    gpus.push_back({.name = capability.sm(), .capability = capability, .assumed = true});
  }
  return gpus;
}

Build build(const Environment& environment, const Situation& situation, Toolchain toolchain,
            const BuildRequest& request) {
  return Builder(environment, situation, std::move(toolchain), request).run();
}

}  // namespace gpuready
