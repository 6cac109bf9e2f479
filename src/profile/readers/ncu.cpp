// What Nsight Compute prints, as CSV or as text. The program's own output may stand among it.
#include <array>
#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/pattern.hpp"
#include "msg/profile.hpp"
#include "profile/counters.hpp"
#include "profile/readers/csv.hpp"
#include "profile/readers/readers.hpp"

namespace gpuready {
namespace {

/// Makes events and counters of the metrics, which come launch by launch in every layout.
class Launches {
 public:
  Launches(const ProfilerTable& table, const Listener& listener) : table_(table), listener_(listener) {}

  Recording recording{.tool = "Nsight Compute", .has_timeline = false, .has_durations = false};

  void begin(std::string_view kernel, std::string_view grid, std::string_view block, std::string_view device) {
    end();
    launch_ = {std::string(kernel), Shape::parse(grid), Shape::parse(block), leading_number(device).value_or(0)};
    open_ = true;
  }

  void add(std::string_view metric, std::string_view unit, std::string_view printed) {
    if (!open_ || metric.empty() || printed.empty()) return;
    if (metric == "device__attribute_display_name") recording.gpus[launch_.device].name = printed;
    if (metric.starts_with("device__attribute") && !has(table_.multiprocessors, metric)) return;
    // A page with decimal commas also has some points.
    if (const char mark = mark_ == ',' ? mark_ : decimal_mark_of(printed); mark != 0) mark_ = mark;
    printed_.push_back({std::string(metric), std::string(unit), std::string(printed)});
  }

  void end() {
    if (!std::exchange(open_, false)) return;
    for (const auto& [metric, unit, text] : std::exchange(printed_, {})) measure(metric, unit, text);
    // Releases before 2022 have the sizes among the metrics only.
    if (launch_.grid.size() == 0) launch_.grid = shape_in_metrics("grid", "Grid Size");
    if (launch_.block.size() == 0) launch_.block = shape_in_metrics("block", "Block Size");
    const Measure* duration = measure_named(launch_, table_.duration);
    // A launch with no duration would count as one of 0 ns.
    lacks_duration_ = lacks_duration_ || duration == nullptr || !duration->text.empty();
    recording.has_durations = !lacks_duration_;
    listener_.take({.name = recording.names.add(launch_.kernel),
                    .end = duration != nullptr ? std::llround(std::clamp(duration->mean, 0.0, 1e18)) : 0,
                    .device = launch_.device,
                    .grid = launch_.grid,
                    .block = launch_.block,
                    .registers = value_of(table_.registers)});
    add_nvprof_names(table_, launch_);
    sums_.add(launch_);
  }

  Recording finish() {
    end();
    recording.counters = sums_.take();
    return std::move(recording);
  }

 private:
  /// Parses a metric. It is called when the launch is whole, since any of its numbers may show the decimal mark.
  void measure(std::string_view metric, const std::string& unit, const std::string& printed) {
    const bool labelled = !contains(before(metric, " ("), "__");
    // --print-metric-name label-name
    if (labelled && contains(metric, "__") && metric.ends_with(')'))
      metric = trim(metric.substr(metric.rfind('(', metric.find("__")) + 1), ")");
    // The values of single instances follow in brackets. A time in a larger unit than ns has decimals.
    const bool is_fine = in_base_unit(1, unit).unit == "ns" && in_base_unit(1, unit).value > 1;
    const auto number = parse_grouped(before(printed, " ("), mark_ == 0 && is_fine ? '.' : mark_);
    if (number && has(table_.multiprocessors, metric)) recording.gpus[launch_.device].multiprocessors = whole(*number);
    if (metric.starts_with("device__attribute")) return;
    // The details page prints an exact zero without decimals.
    const bool rounded_away =
        (printed == "0.00" || printed == "0,00") && labelled && has(table_.divergent_branches, metric);
    const auto [value, base] = in_base_unit(number.value_or(0), unit);
    // Nsight Compute prints these two where it could not measure.
    const bool failed = lower(printed) == "n/a" || lower(printed) == "nan";
    if (has(table_.duration, metric) && !failed && (!number || value < 0 || base != "ns"))
      throw Error(msg::bad_duration({.kernel = launch_.kernel.substr(0, 80),
                                     .metric = metric,
                                     .value = trim(printed.substr(0, 40) + " " + unit)}));
    launch_.measures.push_back(
        {std::string(metric), base, 1, value, value, value, number && !rounded_away ? "" : printed});
  }

  static int whole(double value) { return static_cast<int>(std::clamp(value, 0.0, 2147483647.0)); }

  [[nodiscard]] int value_of(const Strings& names) const {
    const Measure* found = measure_named(launch_, names);
    return found != nullptr ? whole(found->mean) : 0;
  }

  [[nodiscard]] Shape shape_in_metrics(const std::string& part, const std::string& label) const {
    const auto along = [&](char axis) {
      return static_cast<std::uint32_t>(value_of({strf("launch__{}_dim_{}", part, axis)}));
    };
    const auto size = static_cast<std::uint32_t>(value_of({label}));
    if (along('x') != 0) return {along('x'), along('y'), along('z')};
    return size != 0 ? Shape{size, 1, 1} : Shape();
  }

  const ProfilerTable& table_;
  const Listener& listener_;
  Counters launch_;
  /// The launch's metrics, units and values.
  std::vector<std::array<std::string, 3>> printed_;
  char mark_ = 0;
  bool open_ = false;
  bool lacks_duration_ = false;
  CounterSums sums_;
};

/// A table of Nsight Compute's CSV, read by the names of its columns, with its rows in any order. The details page has
/// a row for each metric. The raw page has a row of units, and one for each launch. Each call throws Error for a row
/// that cannot be read.
class NcuCsv {
 public:
  NcuCsv(CsvHeader header, std::uint64_t line, Launches& output)
      : header_(std::move(header)),
        heading_line_(line),
        output_(output),
        raw_(any_of(header_.names, is_metric_column) && !has(header_.names, "Metric Value")) {
    const Strings read{"ID",     "Process ID",  "Kernel Name", "Grid Size",   "Block Size",
                       "Device", "Metric Name", "Metric Unit", "Metric Value"};
    for (std::size_t at = 0; at < header_.names.size(); ++at) {
      if (raw_ || has(read, header_.names[at])) needed_ = at + 1;
    }
  }

  [[nodiscard]] const CsvHeader& header() const { return header_; }
  [[nodiscard]] bool has_rows() const { return has_rows_; }
  /// Notes that the heading has come again. What follows may be another run, whose launches have the same IDs.
  void repeat_heading() { ++headings_; }

  void take(const Line& line) {
    for (const char* name : {"Metric Name", "Metric Unit", "Metric Value"}) {
      if (!raw_ && !has(header_.names, name)) refuse_line(heading_line_, msg::heading_lacks_column(name));
    }
    CsvRow row = header_.split(line);
    const Strings& fields = row.fields;
    const auto id = parse_count(header_.in(fields, "ID"));
    // A rule's description may go on over several lines.
    if (inside_quotes_) {
      inside_quotes_ = row.whole;
      if (row.whole && fields.size() >= needed_ && id) refuse_line(line.number - 1, msg::ends_inside_quotes());
      return;
    }
    const auto filled = std::ssize(fields) - std::count(fields.begin(), fields.end(), "");
    const bool unnamed = header_.in(fields, "ID").empty() && header_.in(fields, "Kernel Name").empty();
    if (raw_ && row.whole && unnamed && fields.size() > header_.index_of("Kernel Name") &&
        (fields.size() >= needed_ || !line.unended)) {
      take_units(fields);
    } else if (fields.size() < needed_ + (row.whole ? 0 : 1)) {
      // Anything else is the program's own output.
      if (filled * 2 > static_cast<std::ptrdiff_t>(needed_) || (id && (line.text.starts_with('"') || line.unended)) ||
          (id && fields.size() > 2 && parse_count(header_.in(fields, "Process ID"))) || (line.unended && !row.whole))
        header_.refuse_short(row);
    } else if (filled > 1) {  // a spreadsheet pads blank lines and notes with separators
      inside_quotes_ = !row.whole;
      take_row(std::move(row));
    }
    if (units_) pass_on_raw_rows();
  }

  /// Passes on the launches that are left.
  void finish() {
    if (!raw_rows_.empty() && !has_empty_row_) throw Error(msg::missing_units(heading_line_));
    pass_on_raw_rows();
    for (const auto& [key, launch] : std::exchange(launches_, {})) pass_on(launch);
  }

 private:
  /// A launch on the details page, whose rows may lie anywhere.
  struct Gathered {
    Strings first_row;
    /// Each has the numbers of its name and unit in `texts_`, and its value.
    std::vector<std::tuple<std::uint32_t, std::uint32_t, std::string>> metrics;
    /// How often the heading had been repeated before the launch's last row.
    int heading = 0;
  };

  static bool is_metric_column(const std::string& name) { return contains(name, "__"); }

  void take_units(const Strings& row) {
    // If no metric has a unit, their row is empty but for an index.
    has_empty_row_ = true;
    for (std::size_t at = 0; at < std::min(row.size(), needed_); ++at) {
      if (is_metric_column(header_.names[at]) && !row[at].empty()) units_ = row;
    }
  }

  void take_row(CsvRow row) {
    const auto field = [&](const char* name) { return header_.in(row.fields, name); };
    const auto id = parse_count(field("ID"));
    header_.refuse_overflow(row);
    if (!id) refuse_line(row.line, msg::not_a_count({.column = "ID", .value = field("ID").substr(0, 40)}));
    if (field("Kernel Name").empty()) refuse_line(row.line, msg::empty_field("Kernel Name"));
    for (const char* column : {"Grid Size", "Block Size"}) {
      const std::string_view shape = field(column);
      if (has(header_.names, column) && Shape::parse(shape).size() == 0 && !contains(shape, "0, 0") && shape != "N/A")
        refuse_line(row.line, msg::not_a_shape({.column = column, .value = shape.substr(0, 40)}));
    }
    if (field("Metric Name").empty() && !field("Metric Value").empty()) refuse_line(row.line, msg::unnamed_metric());
    has_rows_ = true;
    raw_ ? raw_rows_.push_back(std::move(row.fields)) : take_metric(row.fields, *id);
  }

  void take_metric(const Strings& row, std::uint64_t id) {
    const auto field = [&](const char* name) { return std::string(header_.in(row, name)); };
    const std::uint32_t name = texts_.add(field("Metric Name"));
    const std::uint32_t unit = texts_.add(field("Metric Unit"));
    const auto [entry, is_new] = launches_.try_emplace({id, field("Process ID"), field("Kernel Name")});
    Gathered& launch = entry->second;
    const bool is_another_run = !is_new && launch.heading != headings_ && std::get<0>(launch.metrics[0]) == name &&
                                std::get<1>(launch.metrics[0]) == unit;
    if (is_another_run) pass_on(launch);
    if (is_new || is_another_run) launch = {row};
    launch.heading = headings_;
    launch.metrics.emplace_back(name, unit, field("Metric Value"));
  }

  void begin(const Strings& row) {
    const auto field = [&](const char* name) { return header_.in(row, name); };
    output_.begin(field("Kernel Name"), field("Grid Size"), field("Block Size"), field("Device"));
  }

  void pass_on(const Gathered& launch) {
    begin(launch.first_row);
    for (const auto& [name, unit, value] : launch.metrics) output_.add(texts_[name], texts_[unit], value);
  }

  void pass_on_raw_rows() {
    for (const auto& row : std::exchange(raw_rows_, {})) {
      begin(row);
      for (std::size_t at = 0; at < needed_; ++at) {
        const bool has_unit = units_ && at < units_->size();
        if (is_metric_column(header_.names[at])) output_.add(header_.names[at], has_unit ? (*units_)[at] : "", row[at]);
      }
    }
  }

  CsvHeader header_;
  std::uint64_t heading_line_;
  Launches& output_;
  bool raw_;
  /// How many fields a row must have. The details page leaves out those of the rules where there is none.
  std::size_t needed_ = 0;
  bool has_rows_ = false;
  bool inside_quotes_ = false;
  int headings_ = 0;
  Names texts_;
  std::optional<Strings> units_;
  bool has_empty_row_ = false;
  std::vector<Strings> raw_rows_;
  /// By ID, process and kernel.
  std::map<std::tuple<std::uint64_t, std::string, std::string>, Gathered> launches_;
};

/// Throws Error for a heading of the CSV whose table cannot be read.
void refuse_damaged_heading(const Line& line) {
  if (const auto header = CsvHeader::holding(line.text, {"Kernel Name"}); header && header->names.size() > 3) {
    if (has(header->names, "Invocations")) throw Error(msg::is_ncu_summary());
    refuse_line(line.number, msg::heading_lacks_id());
  }
  if (line.text.starts_with(R"("ID","Process ID")")) refuse_line(line.number);
}

void refuse_stray_row(const Line& line) {
  static const Pattern row(R"(^(?:"?[\d.]+"?[,;\t|]){2}.*\(\d+, \d+, \d+\))");
  if (contains(line.text, ", 1)") && row.in(line.text)) refuse_line(line.number, msg::row_without_heading());
}

/// Reads tables of name, unit and value between rules of dashes, under a line for each launch.
class TextPage {
 public:
  /// Reads a line, and returns whether it starts a launch.
  bool take(const std::string& line, Launches& launches) {
    static const Pattern heading(
        R"(^\s*(\S.*?)(?: (\([\d, ]+\))x(\([\d, ]+\))|, \d{4}-\w+-\d+ [\d:]+)?, Context \d+, Stream \d+(?:, Device (\d+))?)");
    static const Pattern rule(R"(^(\s*-{3,} )(-+ )-{3,}\s*$)");
    if (contains(line, ", Invocations ") && contains(line, ", CC ")) throw Error(msg::is_ncu_summary());
    if (const auto found =
            contains(line, "Context") ? heading.first(replace_all(line, "\xC2\xA0", " ")) : std::nullopt) {
      launches.begin(found->groups[0], found->groups[1], found->groups[2], found->groups[3]);
      part_ = Part::outside;
      return true;
    }
    if (const auto found = contains(line, "--- ") ? rule.first(line) : std::nullopt) {
      unit_ = found->groups[0].size();
      value_ = unit_ + found->groups[1].size();
      part_ = part_ == Part::rows ? Part::outside : Part::opened;
    } else if (trim(line).empty() || line.size() <= value_) {
      if (trim(line).empty()) part_ = Part::outside;
    } else if (part_ != Part::outside && !trim(line).starts_with("Metric Name")) {
      const std::string_view row = line;
      launches.add(trim(row.substr(0, unit_)), trim(row.substr(unit_, value_ - unit_)), trim(row.substr(value_)));
      part_ = Part::rows;
    }
    return false;
  }

  [[nodiscard]] bool inside_table() const { return part_ != Part::outside; }

 private:
  enum class Part { outside, opened, rows };

  Part part_ = Part::outside;
  std::size_t unit_ = 0;
  std::size_t value_ = 0;
};

}  // namespace

std::optional<Recording> read_ncu(const Knowledge& knowledge, TextStream& text, const Listener& listener) {
  Launches launches(knowledge.profilers(), listener);
  std::optional<NcuCsv> csv;
  TextPage page;
  bool recognised = false;
  while (const auto line = text.line()) {
    if (const auto start = trim(line->text, "\"");
        start.starts_with("==PROF==") || start.starts_with("==WARNING==") || start.starts_with("==ERROR==")) {
      recognised = true;
      if (!contains(line->text, "==PROF") && launches.recording.warnings.size() < 100)
        launches.recording.warnings.push_back(line->text);
    } else if (auto header = CsvHeader::holding(line->text, {"Kernel Name", "ID"})) {
      recognised = true;
      if (csv && csv->header() == *header) {
        csv->repeat_heading();
        continue;
      }
      if (csv) csv->finish();
      csv.emplace(std::move(*header), line->number, launches);
    } else if (csv) {
      refuse_damaged_heading(*line);
      csv->take(*line);
    } else {
      refuse_damaged_heading(*line);
      refuse_stray_row(*line);
      recognised = page.take(line->text, launches) || recognised;
    }
  }
  if (csv) csv->finish();
  if (csv && !csv->has_rows() && launches.recording.warnings.empty()) throw Error(msg::no_rows());
  if (recognised && page.inside_table()) throw Error(msg::table_cut());
  return recognised ? std::optional(launches.finish()) : std::nullopt;
}

}  // namespace gpuready
