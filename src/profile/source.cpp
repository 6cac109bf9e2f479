#include "profile/source.hpp"

#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "binary/unwrap.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/process/process.hpp"
#include "host/terminal/streams.hpp"
#include "msg/profile.hpp"
#include "profile/readers/readers.hpp"

namespace gpuready {
namespace {

constexpr std::uint64_t largest_copy = 64ULL << 30U;
constexpr std::string_view sqlite_start{"SQLite format 3\0", 16};
constexpr std::string_view nsys_start = "NVIDIA Tegra Profiler Report";
constexpr std::string_view ncu_start{"NVR\0", 4};
constexpr std::string_view zstd_start = "\x28\xB5\x2F\xFD";

/// Returns the extension that NVIDIA's tools need a file to have, or empty if it is not in their own format.
std::string tool_ending(std::string_view start) {
  if (start.starts_with(nsys_start)) return ".nsys-rep";
  if (start.starts_with(ncu_start)) return ".ncu-rep";
  return start.starts_with(zstd_start) ? ".ncu-repz" : "";
}

using TakeBytes = std::function<bool(std::string_view)>;

/// Writes a file of the bytes that `produce` hands to its argument. Throws Error past `largest_copy`.
void write_copy(const std::string& path, const std::function<void(const TakeBytes&)>& produce) {
  disk::Output file(path);
  std::uint64_t size = 0;
  produce([&](std::string_view bytes) {
    size += bytes.size();
    if (size > largest_copy) throw Error(msg::too_large(format_size(largest_copy)));
    file.write(bytes);
    return !bytes.empty();
  });
  file.close();
}

/// Throws Error for a database that is shorter than its header says. SQLite itself would notice only on meeting a page
/// that is missing.
void check_length(const ByteSource& file) {
  const std::string header = file.read_some(0, 100);
  const auto number = [&](std::size_t at, std::size_t width) {
    const std::string bytes = header.substr(at, width);
    return little_endian(std::string(bytes.rbegin(), bytes.rend()), 0, width);
  };
  if (header.size() < 100) throw Error(msg::database_header_cut());
  const std::uint64_t length = (number(16, 2) == 1 ? 65536 : number(16, 2)) * number(28, 4);
  if (number(24, 4) == number(92, 4) && file.size() < length)
    throw Error(msg::database_cut({.length = length, .size = file.size()}));
}

/// Returns the line of a tool's output that says best why it failed.
Message failure_in(const std::string& output) {
  const Strings all = lines(output);
  const auto* error = first_where(
      all, [](const std::string& line) { return contains(lower(line), "error") && trim(line).size() > 20; });
  const std::string_view line = all.empty() ? "" : trim(error != nullptr ? *error : all.back());
  return line.empty() ? msg::no_reason() : verbatim(std::string(line.substr(0, 300)));
}

std::optional<Message> export_trace(const Environment& environment, const Profiler& nsys, const std::string& report,
                                    const std::string& database) {
  std::string output;
  const auto take = [&](Stream, std::string_view bytes) {
    output += output.size() < ProcessResult::output_limit ? bytes : "";
  };
  const Strings command{nsys.path, "export", "--type=sqlite", "--force-overwrite=true", "--output=" + database, report};
  const auto status =
      run_process(environment, command, {.io = ChildIo::stream, .on_output = take}).shell_status(nsys.path);
  // A failure leaves half a database behind.
  return status == 0 && FileSystem().is_file(database) ? std::nullopt : std::optional(failure_in(output));
}

/// Has NVIDIA's tool convert its own format. Tries each copy of it, since an older one may fail where a newer one
/// works.
void convert(const Environment& environment, const std::vector<Profiler>& tools, const std::string& start,
             const std::string& report, const std::string& output) {
  const bool trace = start.starts_with(nsys_start);
  const char* title = trace ? "Nsight Systems" : "Nsight Compute";
  std::optional<Message> first_failure;
  std::optional<Version> newest;
  for (const auto& tool : tools) {
    if (tool.tool != (trace ? Profiler::Tool::nsys : Profiler::Tool::ncu)) continue;
    const auto failure = (trace ? export_trace : import_counters)(environment, tool, report, output);
    if (!failure) return;
    if (!first_failure) first_failure = failure;
    newest = std::max(newest, tool.version);
  }
  const char* command = trace ? "nsys export -t sqlite FILE" : "ncu --import FILE --csv --page raw > FILE.csv";
  if (!first_failure) throw Error(msg::needs_tool({.command = command, .tool = title}));
  // A trace's first bytes name the release that wrote it.
  static const Pattern release(R"((20\d\d)@(\d+)@(\d+))");
  const auto found = trace ? release.first(start) : std::nullopt;
  if (const auto writer = found ? Version::parse(join(found->groups, ".")) : std::nullopt; newest && writer > newest)
    throw ReportTooNew(msg::report_too_new({.installed = *newest, .tool = title, .writer = *writer}));
  throw Error(msg::tool_cannot_read({.reason = *first_failure, .tool = title}));
}

/// Says what a file that is no profile seems to be.
Message describe_other_file(const std::string& start) {
  if (start.starts_with("\177ELF") || start.starts_with("MZ")) return msg::is_program();
  if (start.starts_with("<?xml")) return msg::is_xml();
  if (contains(start, "Total Time (ns)")) return msg::is_nsys_stats();
  const std::string heading = lower(before(start, "\n"));
  if (contains(heading, "duration") || contains(heading, "calls")) return msg::heading_changed();
  return msg::not_a_profile();
}

}  // namespace

std::optional<Message> import_counters(const Environment& environment, const Profiler& ncu, const std::string& report,
                                       const std::string& csv) {
  const Strings command{ncu.path, "--import", report, "--csv", "--page", "raw", "--print-units", "base"};
  std::string start;
  ProcessResult result;
  write_copy(csv, [&](const TakeBytes& write) {
    const auto take = [&](Stream stream, std::string_view bytes) {
      if (stream == Stream::output) write(bytes);
      if (start.size() < 4096) start += bytes;
    };
    result = run_process(environment.with({"LC_ALL=C"}), command, {.io = ChildIo::stream, .on_output = take});
  });
  return result.shell_status(ncu.path) == 0 ? std::nullopt : std::optional(failure_in(start));
}

ProfileSource::ProfileSource(const Environment& environment, const Knowledge& knowledge, const std::string& typed,
                             const FindTools& find_tools)
    : knowledge_(knowledge),
      name_(typed == "-" ? msg::standard_input() : verbatim(typed)),
      path_(environment.absolute(typed)) {
  if (typed == "-" || !FileSystem().is_file(path_)) {
    path_ = scratch_file(environment, "input");
    write_copy(path_, [&](const TakeBytes& write) { read_stream(environment, typed, write); });
  }
  try {
    unpack(environment);
    convert_if_needed(environment, find_tools);
  } catch (const ReportTooNew& error) {
    throw ReportTooNew(msg::in_file({.file = name_, .reason = error.message()}));
  } catch (const Error& error) {
    throw Error(msg::in_file({.file = name_, .reason = error.message()}));
  }
}

std::string ProfileSource::scratch_file(const Environment& environment, const std::string& name) {
  if (!scratch_) scratch_ = std::make_shared<ScratchDirectory>(environment);
  return join_path(scratch_->path(), name);
}

void ProfileSource::unpack(const Environment& environment) {
  const std::string packed = path_;
  const auto file = FileSystem().open(packed);
  // The readers unpack gzip as they go, and a .ncu-repz file is zstd.
  const Packing packing = packing_of(Unpacker(*file).next());
  if (packing == Packing::none || (packing == Packing::zstd && !packed.ends_with(".zst"))) return;
  path_ = scratch_file(environment, "unpacked");
  write_copy(path_, [&](const TakeBytes& write) {
    Unwrapper content(environment, write);
    read_stream(packed, [&](std::string_view bytes) { return content.feed(bytes); });
    content.finish();
  });
}

void ProfileSource::convert_if_needed(const Environment& environment, const FindTools& find_tools) {
  const auto file = FileSystem().open(path_);
  Unpacker unpacker(*file);
  const std::string start = unpacker.next();
  if (start.empty()) throw Error(msg::is_empty());
  const std::string ending = tool_ending(start);
  if (ending.empty() && !start.starts_with(sqlite_start)) return;
  if (unpacker.is_packed() || !path_.ends_with(ending)) {
    path_ = scratch_file(environment, "copy" + ending);
    write_copy(path_, [&](const TakeBytes& write) {
      for (std::string bytes = start; write(bytes);) bytes = unpacker.next();
    });
  }
  if (ending.empty()) return;
  const std::string report = std::exchange(path_, scratch_file(environment, "converted"));
  convert(environment, find_tools(), start.substr(0, 200), report, path_);
}

Recording ProfileSource::read(const Listener& listener) const try {
  const auto file = FileSystem().open(path_);
  if (file->read_some(0, sqlite_start.size()) == sqlite_start) {
    check_length(*file);
    const Database database(path_);
    if (database.has("StringIds")) return read_nsys(database, listener);
    if (database.has("StringTable")) return read_nvprof(knowledge_, database, listener);
    throw Error(msg::foreign_database());
  }
  const std::string start = TextStream(*file).next();
  std::optional<Recording> recording;
  if (TextStream text(*file); trim(start).starts_with('{')) recording = read_kineto(text, listener);
  const bool is_text = !contains(start.substr(0, 1024), std::string(1, '\0'));
  if (TextStream text(*file); !recording && is_text) recording = read_ncu(knowledge_, text, listener);
  if (TextStream text(*file); !recording && is_text) recording = read_nvprof(text, listener);
  if (!recording) throw Error(describe_other_file(start));
  return std::move(*recording);
} catch (const Error& error) {
  throw Error(msg::in_file({.file = name_, .reason = error.message()}));
}

}  // namespace gpuready
