#include "profile/source.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "binary/unwrap.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/process/process.hpp"
#include "host/terminal/streams.hpp"
#include "profile/readers.hpp"

namespace gpuready {
namespace {

constexpr std::uint64_t largest_copy = 64ULL << 30U;
constexpr std::string_view sqlite_start{"SQLite format 3\0", 16};
constexpr std::string_view nsys_start = "NVIDIA Tegra Profiler Report";
constexpr std::string_view ncu_start{"NVR\0", 4};
constexpr std::string_view zstd_start = "\x28\xB5\x2F\xFD";

/// What NVIDIA's tools, which go by a file's ending, want it to be called. Empty if it is not their own format.
std::string tool_ending(std::string_view start) {
  if (start.starts_with(nsys_start)) return ".nsys-rep";
  if (start.starts_with(ncu_start)) return ".ncu-rep";
  return start.starts_with(zstd_start) ? ".ncu-repz" : "";
}

class Copy {
 public:
  explicit Copy(const std::string& path) : file(path, false) {}

  bool add(std::string_view bytes) {
    size_ += bytes.size();
    if (size_ > largest_copy) throw Error("it holds more than the limit of " + format_size(largest_copy));
    file.write(bytes);
    return !bytes.empty();
  }

  disk::Output file;

 private:
  std::uint64_t size_ = 0;
};

/// SQLite itself would notice only on meeting a page that is missing.
void check_length(const ByteSource& file) {
  const std::string header = file.read_some(0, 100);
  const auto number = [&](std::size_t at, std::size_t width) {
    const std::string bytes = header.substr(at, width);
    return little_endian(std::string(bytes.rbegin(), bytes.rend()), 0, width);
  };
  if (header.size() < 100) throw Error("the database is cut short");
  const std::uint64_t length = (number(16, 2) == 1 ? 65536 : number(16, 2)) * number(28, 4);
  if (number(24, 4) == number(92, 4) && file.size() < length)
    throw Error(strf("the database is cut short: it has {} of its {} bytes", file.size(), length));
}

std::string last_words(const std::string& output) {
  const Strings all = lines(output);
  const auto* complaint = first_where(
      all, [](const std::string& line) { return contains(lower(line), "error") && trim(line).size() > 20; });
  return std::string(trim(complaint != nullptr ? *complaint
                          : all.empty()        ? "it gave no reason"
                                               : all.back())
                         .substr(0, 300));
}

std::optional<std::string> export_trace(const Profiler& nsys, const std::string& report, const std::string& database) {
  std::string output;
  const auto status =
      run_watched({nsys.path, "export", "--type=sqlite", "--force-overwrite=true", "--output=" + database, report},
                  [&](Stream, std::string_view bytes) {
                    if (output.size() < ProcessResult::output_limit) output += bytes;
                  });
  // A failure leaves half a database behind.
  return status == 0 && FileSystem().is_file(database) ? std::nullopt : std::optional(last_words(output));
}

/// The release that wrote it.
std::optional<Version> writer_of(const std::string& start) {
  static const Pattern release(R"((20\d\d)@(\d+)@(\d+))");
  const auto found = start.starts_with(nsys_start) ? release.first(start) : std::nullopt;
  return found ? Version::parse(join(found->groups, ".")) : std::nullopt;
}

/// Tries each copy of the tool, since an older one may fail where a newer one does not.
void convert(const std::vector<Profiler>& tools, const std::string& start, const std::string& report,
             const std::string& output) {
  const bool trace = start.starts_with(nsys_start);
  const std::string title = trace ? "Nsight Systems" : "Nsight Compute";
  std::string complaint;
  std::optional<Version> newest;
  for (const auto& tool : tools) {
    if (tool.name != (trace ? "nsys" : "ncu")) continue;
    const auto failure = trace ? export_trace(tool, report, output) : import_counters(tool, report, output);
    if (!failure) return;
    if (complaint.empty()) complaint = *failure;
    newest = std::max(newest, tool.version);
  }
  if (complaint.empty()) {
    throw Error(
        strf("only {} can read it, and that is not installed. Run gpuready setup profiler, or export it where it was "
             "recorded: {}",
             title, trace ? "nsys export -t sqlite FILE" : "ncu --import FILE --csv --page raw > FILE.csv"));
  }
  if (const auto writer = writer_of(start); writer && newest && *writer > *newest)
    throw ReportTooNew(strf("it is from {0} {1}, and {0} {2} cannot read it", title, writer->str(), newest->str()));
  throw Error(strf("{} cannot read it, so it is damaged, cut short or from a later release: {}", title, complaint));
}

std::string what_else(const std::string& start) {
  if (start.starts_with("\177ELF") || start.starts_with("MZ"))
    return "it is a program, not a profile. To record one: gpuready profile -- PROGRAM";
  if (start.starts_with("<?xml"))
    return "it is XML, as a Visual Profiler session is, and holds no recording. Give the file that nvprof -o wrote";
  if (contains(start, "Total Time (ns)"))
    return "it is the output of nsys stats. Give the .nsys-rep or .sqlite file that it came from";
  if (const std::string heading = lower(before(start, "\n"));
      contains(heading, "duration") || contains(heading, "calls"))
    return "it is not a profile, or its heading has been changed: nvprof's CSV needs the columns Name, Start and "
           "Duration, or Name, Time and Calls";
  return "it is not a profile that gpuready knows. It reads Nsight Systems (.nsys-rep, .sqlite), Nsight Compute "
         "(.ncu-rep, CSV, text), nvprof (database, CSV, text) and PyTorch traces (.json, .json.gz)";
}

}  // namespace

std::optional<std::string> import_counters(const Profiler& ncu, const std::string& report, const std::string& csv) {
  Copy copy(csv);
  std::string start;
  set_variable("LC_ALL", "C");
  const auto status = run_watched({ncu.path, "--import", report, "--csv", "--page", "raw", "--print-units", "base"},
                                  [&](Stream stream, std::string_view bytes) {
                                    if (stream == Stream::output) copy.add(bytes);
                                    if (start.size() < 4096) start += bytes;
                                  });
  copy.file.close();
  return status == 0 ? std::nullopt : std::optional(last_words(start));
}

ProfileSource::ProfileSource(const Knowledge& knowledge, const std::string& typed, const FindTools& find_tools)
    : knowledge_(knowledge), name_(typed == "-" ? "standard input" : typed), path_(FileSystem().absolute(typed)) {
  if (typed == "-" || !FileSystem().is_file(path_)) {
    path_ = scratch_file("input");
    Copy copy(path_);
    read_stream(typed, [&](std::string_view bytes) { return copy.add(bytes); });
    copy.file.close();
  }
  try {
    prepare(find_tools);
  } catch (const ReportTooNew& error) {
    throw ReportTooNew(strf("{}: {}", name_, error.what()));
  } catch (const Error& error) {
    throw Error(strf("{}: {}", name_, error.what()));
  }
}

std::string ProfileSource::scratch_file(const std::string& name) {
  if (!scratch_) scratch_ = std::make_shared<ScratchDirectory>();
  return join_path(scratch_->path(), name);
}

void ProfileSource::unwrap() {
  const std::string packed = path_;
  const auto file = FileSystem().open(packed);
  // The readers unpack gzip as they go, and a .ncu-repz file is zstd.
  const Packing packing = packing_of(Unpacker(*file).next());
  if (packing == Packing::none || (packing == Packing::zstd && !packed.ends_with(".zst"))) return;
  path_ = scratch_file("unpacked");
  Copy copy(path_);
  Unwrapper content([&](std::string_view bytes) { return copy.add(bytes); });
  read_stream(packed, [&](std::string_view bytes) { return content.feed(bytes); });
  content.finish();
  copy.file.close();
}

void ProfileSource::prepare(const FindTools& find_tools) {
  unwrap();
  const auto file = FileSystem().open(path_);
  Unpacker unpacker(*file);
  const std::string start = unpacker.next();
  if (start.empty()) throw Error("it is empty. nvprof prints its tables to standard error, so capture them with 2>");
  const std::string ending = tool_ending(start);
  if (ending.empty() && !start.starts_with(sqlite_start)) return;
  if (unpacker.is_packed() || !path_.ends_with(ending)) {
    path_ = scratch_file("copy" + ending);
    Copy copy(path_);
    for (std::string bytes = start; copy.add(bytes);) bytes = unpacker.next();
    copy.file.close();
  }
  if (ending.empty()) return;
  const std::string converted = scratch_file("converted");
  convert(find_tools(), start.substr(0, 200), path_, converted);
  path_ = converted;
}

Recording ProfileSource::read(const Listener& listener) const try {
  return read_content(listener);
} catch (const Error& error) {
  throw Error(strf("{}: {}", name_, error.what()));
}

Recording ProfileSource::read_content(const Listener& listener) const {
  const auto file = FileSystem().open(path_);
  if (file->read_some(0, sqlite_start.size()) == sqlite_start) {
    check_length(*file);
    const Database database(path_);
    if (database.has("StringIds")) return read_nsys(database, listener);
    if (database.has("StringTable")) return read_nvprof(knowledge_, database, listener);
    throw Error("it is a SQLite database, but not one that Nsight Systems or nvprof wrote");
  }
  const std::string start = TextStream(*file).next();
  std::optional<Recording> recording;
  if (TextStream text(*file); trim(start).starts_with('{')) recording = read_kineto(text, listener);
  const bool is_text = !contains(start.substr(0, 1024), std::string(1, '\0'));
  if (TextStream text(*file); !recording && is_text) recording = read_ncu(knowledge_, text, listener);
  if (TextStream text(*file); !recording && is_text) recording = read_nvprof(text, listener);
  if (!recording) throw Error(what_else(start));
  return std::move(*recording);
}

}  // namespace gpuready
