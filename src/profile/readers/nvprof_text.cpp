// What nvprof prints, as text or as CSV: summaries, traces, metrics and events.
#include <cmath>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/pattern.hpp"
#include "msg/profile.hpp"
#include "profile/counters.hpp"
#include "profile/readers/nvprof_csv.hpp"
#include "profile/readers/readers.hpp"

namespace gpuready {
namespace {

std::string usual_name(const std::string& heading) {
  static const std::map<std::string, std::string> others{{"Event Name", "Metric Name"},
                                                         {"Grid Size", "Grid X"},
                                                         {"Block Size", "Block X"},
                                                         {"Regs*", "Registers Per Thread"}};
  return others.contains(heading) ? others.at(heading) : heading;
}

/// Returns the runs of words with single blanks between them.
std::vector<Match> phrases_in(std::string_view line, std::size_t most) {
  static const Pattern phrase(R"((\S+(?: \S+)*))");
  return phrase.all(line, most);
}

/// The summaries, which can be read even where a web page has joined their blanks.
struct Layout {
  Pattern row;
  Strings names;
};

const std::vector<Layout>& layouts() {
  const std::string time = R"(([\d.,]+(?:e[-+]\d+)?(?:[num]?s)?)\s+)";
  const std::string value = R"(\s+(\w+ \(\d+\)|[\d.]\S*))";
  static const std::vector<Layout> all{
      {Pattern(R"(^\s*(?:(\w[\w ()]*):)?\s*[\d.,]+%?\s+)" + time + R"((\d+)\s+\S+\s+)" + time + time + R"((\S.*))"),
       {"Type", "Time", "Calls", "Min", "Max", "Name"}},
      {Pattern(R"(^\s*(\d+)\s+(\w+)\s+(\d+)\s+(\d+)\s+(\d+)(?:\s+\d+)?\s*$)"),
       {"Invocations", "Metric Name", "Min", "Max", "Avg"}},
      {Pattern(R"(^\s*(\d+)\s+(\w+)\s.*?)" + value + value + value + R"(\s*$)"),
       {"Invocations", "Metric Name", "Min", "Max", "Avg"}}};
  return all;
}

/// Splits the rows of one of nvprof's tables in text. Its heading says which columns there are.
class NvprofTable {
 public:
  /// Returns nothing unless the line is a heading.
  static std::optional<NvprofTable> under(const std::string& line) {
    static const Pattern heading(
        R"(^\s*(?:(?:Type\s+)?Time\(%\)\s+Time\s+Calls|Start\s+Duration\s|Invocations\s+(?:Metric|Event) Name|Device\s+Context\s+Stream\s+Kernel))");
    if (!heading.in(line)) return std::nullopt;
    NvprofTable table;
    for (const auto& phrase : phrases_in(line, 1000))
      table.ends_[phrase.end] = table.names_.emplace_back(usual_name(phrase.groups[0]));
    return table;
  }

  [[nodiscard]] bool has(const std::string& column) const { return gpuready::has(names_, column); }

  /// Returns the cells of a line; empty if it is not a row.
  Cells cells(const std::string& line) {
    Cells row = in_text(line);
    for (auto& [name, value] : row) {
      if (!value.empty() && is_digit(value.back()) && units_.contains(name)) value += units_[name];
    }
    return row;
  }

 private:
  Cells in_text(const std::string& line) {
    static const Pattern units(R"(^(?:\s+(?:%|[num]?s|[KMGT]?B(?:/s)?))+\s*$)");
    if (units.in(line)) {
      for (const auto& unit : phrases_in(line, 1000)) {
        if (ends_.contains(unit.end)) units_[ends_[unit.end]] = unit.groups[0];
      }
      return {};
    }
    const std::string first(before(names_.front(), " "));
    if (first == "Start" || first == "Device") return in_columns(line);
    if (trim(line).starts_with("Device \"")) above_["Device"] = trim(after(line, "Device "), "\" ");
    if (trim(line).starts_with("Kernel: ")) above_["Kernel"] = trim(after(line, "Kernel: "));
    for (const auto& layout : layouts()) {
      const auto found =
          (first == "Invocations") == (layout.names.front() == "Invocations") ? layout.row.first(line) : std::nullopt;
      if (!found) continue;
      Cells row = above_;
      for (std::size_t at = 0; at < layout.names.size(); ++at) row[layout.names[at]] = trim(found->groups[at]);
      return row;
    }
    return {};
  }

  [[nodiscard]] Cells in_columns(std::string_view line) const {
    const std::vector<Match> values = phrases_in(line, names_.size());
    if (names_.size() < 3 || values.size() < names_.size()) return {};
    Cells row;
    for (std::size_t at = 0; at < names_.size(); ++at) row[names_[at]] = values[at].groups[0];
    row[names_.back()] = trim(line.substr(values.back().start));
    return row;
  }

  Strings names_;
  /// The column that ends at each place.
  std::map<std::size_t, std::string> ends_;
  Cells units_;
  /// What a row of text leaves to the lines above it.
  Cells above_;
};

/// Parses "22.156GB/s", "12.50%" or "Low (1)". Prefixes are powers of 1024, and a rate always comes out in GB/s.
std::optional<Quantity> quantity(std::string_view text) {
  static const Pattern pattern(R"(^(?:\w+ \((\d+)\)|(-?[\d.,]+(?:e[-+]?\d+)?)([KMGT]?)(.*))$)");
  const auto found = pattern.first(text);
  if (!found) return std::nullopt;
  if (!found->groups[0].empty())
    return Quantity{static_cast<double>(leading_number(found->groups[0]).value_or(0)), of_ten};
  const auto fine = parse_scaled(found->groups[1], 6);
  const auto number = fine ? fine : parse_scaled(found->groups[1], 0);
  if (!number) return std::nullopt;
  const std::string& unit = found->groups[3];
  const double steps =
      found->groups[2].empty() ? 0 : static_cast<double>(std::string_view(" KMGT").find(found->groups[2]));
  const double value = static_cast<double>(*number) / (fine ? 1e6 : 1);
  return unit == "B/s" ? Quantity{value * std::pow(1024, steps - 3), "GB/s"}
                       : Quantity{value * std::pow(1024, steps), unit};
}

class NvprofReader {
 public:
  explicit NvprofReader(const Listener& listener) : listener_(listener) {}

  bool recognised = false;

  void take(const Line& line) {
    const std::string& text = line.text;
    static const Pattern own(R"(^"?(?:==\d+==|========) )");
    // Anything else may be the program's own output.
    static const Pattern row(R"(^\s*(?:[\w ]+:\s+)?[\d.e+-]+(?:%|[num]?s)\s+[\d.e+-]+[num]?s\s)");
    static const Pattern row_start(R"(^\s*(?:[\w ]+:\s+)?[\d.]+(?:%|[num]?s|\s+\w+_\w+))");
    promises_gpu_work_ = promises_gpu_work_ || contains(text, "No kernels were profiled");
    if (own.in(text)) {
      take_tool_line(text);
    } else if (auto csv = NvprofCsv::under(line, [this](Cells& cells) { return has_rows_ = take_row(cells); })) {
      if (csv_ && csv_->header() == csv->header()) return;
      begin_table(has(csv->header().names, "Grid X") || has(csv->header().names, "Stream"));
      csv_ = std::move(csv);
    } else if (auto table = NvprofTable::under(text)) {
      begin_table(table->has("Grid X"));
      table_ = std::move(table);
    } else if (csv_) {
      csv_->take(line);
    } else if (table_) {
      Cells cells = table_->cells(text);
      if ((cells.empty() || !take_row(cells)) && (line.unended ? row_start : row).in(text)) refuse_line(line.number);
    } else if (awaits_heading_ && split(text, ",;\t|").size() > 4) {
      refuse_line(line.number, msg::expected_nvprof_heading());
    }
  }

  Recording finish() {
    const bool ends_in_csv = csv_.has_value();
    end_table();
    if (ends_in_csv && !has_rows_ && recording_.warnings.empty()) throw Error(msg::no_rows());
    recording_.counters = sums_.take();
    recording_.only_calls = !promises_gpu_work_ && recording_.warnings.empty();
    if (recording_.has_timeline) {
      recording_.totals.clear();
    } else if (recording_.totals.empty()) {
      recording_.has_durations = false;
      for (const auto& counters : recording_.counters)
        recording_.totals.push_back(
            {.name = counters.kernel, .calls = counters.measures.front().calls, .device = counters.device});
    }
    return std::move(recording_);
  }

 private:
  void begin_table(bool is_of_gpu_work) {
    end_table();
    recognised = true;
    promises_gpu_work_ = promises_gpu_work_ || is_of_gpu_work;
  }

  void end_table() {
    if (csv_) csv_->flush();
    csv_.reset();
    table_.reset();
    awaits_heading_ = false;
  }

  void take_tool_line(const std::string& line) {
    // A warning may stand in the middle of a table.
    const bool complains = contains(line, "Warning") || contains(line, "Error");
    if (!complains) end_table();
    if (!complains) awaits_heading_ = matches_any({"*Profiling result:*", "*Metric result:*", "*Event result:*"}, line);
    recognised = recognised || contains(line, "NVPROF") || contains(lower(line), "profil");
    if (contains(line, "Profiling result")) type_ = "GPU activities";
    if (contains(line, "API calls:")) type_ = "API calls";
    // Under each range the kernels are listed again.
    if (contains(line, " result:")) in_ranges_ = contains(line, "NVTX");
    if (complains && recording_.warnings.size() < 100) recording_.warnings.push_back(line);
  }

  /// Returns the number of "Tesla K20m (0)". A trace in text cuts the name, and the number with it.
  int device_number(const std::string& text) {
    static const Pattern numbered(R"(^(.*) \((\d+)\)$)");
    const auto found = numbered.first(text);
    const int next = static_cast<int>(devices_.size());
    const int number =
        devices_.try_emplace(text, found ? leading_number(found->groups[1]).value_or(0) : next).first->second;
    recording_.gpus[number].name = found ? found->groups[0] : text;
    return number;
  }

  /// Returns false for a row that cannot be read, and so do the four functions that it calls.
  bool take_row(Cells& cells) {
    if (cells.contains("Start")) return take_event(cells);
    if (cells.contains("Invocations")) return take_measure(cells);
    return cells.contains("Context") ? take_launch(cells) : take_total(cells);
  }

  bool take_total(Cells& cells) {
    // Old nvprof has no such column, and a heading before its API calls. With neither, they would pass for kernels.
    static const Pattern api_call(R"(^cu(?:da)?[A-Z]\w*$)");
    if (!in_ranges_ && !cells.contains("Type") && type_ == "GPU activities" && api_call.in(cells["Name"])) return false;
    if (!cells["Type"].empty()) type_ = cells["Type"];
    const auto total = parse_time(cells["Time"], "");
    const auto calls = parse_scaled(cells["Calls"], 0);
    if (!total || !calls) return false;
    if (!matches_any({"GPU activities", "API calls", "Range*", "OpenACC*", "OpenMP*"}, type_)) return false;
    if (in_ranges_ ? !type_.starts_with("Range") : type_ != "GPU activities" && type_ != "API calls") return true;
    const std::string& name = cells["Name"];
    auto kind = name.starts_with('[') ? Event::Kind::copy : Event::Kind::kernel;
    if (type_ == "API calls") kind = Event::Kind::api;
    if (in_ranges_) kind = Event::Kind::nvtx;
    recording_.totals.push_back({.kind = kind,
                                 .name = kind == Event::Kind::copy ? copy_name_in(name) : name,
                                 .calls = *calls,
                                 .total = *total,
                                 .least = parse_time(cells["Min"], "").value_or(0),
                                 .most = parse_time(cells["Max"], "").value_or(0)});
    return true;
  }

  bool take_event(Cells& cells) {
    static const Pattern correlation(R"( \[\d+\]$)");
    const auto start = parse_time(cells["Start"], "");
    const auto duration = parse_time(cells["Duration"], "");
    const std::string name = correlation.replace(cells["Name"], [](const Match&) { return ""; });
    // Page faults have no duration.
    if (!start || !duration)
      return name.starts_with('[') && !contains(lower(name), "memcpy") && !contains(lower(name), "memset");
    const bool has_shape = cells.contains("Grid X");
    const auto shape = [&](const std::string& part) {
      return Shape::parse(strf("{} {} {}", cells[part + " X"], cells[part + " Y"], cells[part + " Z"]));
    };
    Event event{.kind = Event::Kind::api,
                .start = *start,
                .end = *start + *duration,
                .track = leading_number(cells["Stream"]).value_or(0),
                .correlation = leading_number(cells["Correlation_ID"]).value_or(0),
                .grid = shape("Grid"),
                .block = shape("Block"),
                .registers = leading_number(cells["Registers Per Thread"]).value_or(0)};
    // API calls have no GPU, and no shape.
    const bool has_device = !cells["Device"].empty() && cells["Device"] != "-";
    if (event.grid.size() > 0 || event.block.size() > 0 || has_device) event.kind = Event::Kind::kernel;
    if (name.starts_with('[')) event.kind = Event::Kind::copy;
    if (event.kind == Event::Kind::kernel && has_shape && event.grid.size() * event.block.size() == 0) return false;
    if (event.kind == Event::Kind::copy && !contains(lower(name), "mem")) return true;
    if (contains(name, "page fault")) return true;
    if (event.on_gpu()) event.device = device_number(cells["Device"]);
    const std::string whole(event.on_gpu() ? std::string_view(name) : before(name, " "));
    event.name = recording_.names.add(event.kind == Event::Kind::copy ? copy_name_in(name) : whole);
    event.bytes = std::llround(std::clamp(
        quantity(cells[contains(name, "Unified") ? "Unified Memory" : "Size"]).value_or(Quantity()).value, 0.0, 1e18));
    event.pageable = cells["SrcMemType"] == "Pageable" || cells["DstMemType"] == "Pageable";
    recording_.has_timeline = true;
    listener_.take(event);
    return true;
  }

  bool take_measure(Cells& cells) {
    if (cells["Kernel"].empty()) return true;
    const auto mean = quantity(cells["Avg"]);
    const auto value = [&](const char* name) { return quantity(cells[name]).value_or(Quantity()).value; };
    const Measure measure{cells["Metric Name"],
                          mean ? mean->unit : "",
                          leading_number(cells["Invocations"]).value_or(1),
                          value("Avg"),
                          value("Min"),
                          value("Max"),
                          mean ? "" : cells["Avg"]};
    sums_.add({.kernel = cells["Kernel"], .device = device_number(cells["Device"]), .measures = {measure}});
    return true;
  }

  /// Metrics in a trace: a row for each launch, and a column for each metric.
  bool take_launch(Cells& cells) {
    Counters launch{.kernel = cells["Kernel"], .device = device_number(cells["Device"])};
    for (const auto& [name, text] : cells) {
      if (has(Strings{"Device", "Context", "Stream", "Kernel", "Correlation_ID"}, name)) continue;
      const auto known = quantity(text);
      const Quantity value = known.value_or(Quantity());
      launch.measures.push_back({name, value.unit, 1, value.value, value.value, value.value, known ? "" : text});
    }
    if (!launch.measures.empty()) sums_.add(launch);
    return !launch.measures.empty();
  }

  const Listener& listener_;
  Recording recording_{.tool = "nvprof", .has_timeline = false, .starts_at_zero = true};
  CounterSums sums_;
  std::optional<NvprofTable> table_;
  std::optional<NvprofCsv> csv_;
  bool awaits_heading_ = false;
  bool has_rows_ = false;
  bool promises_gpu_work_ = false;
  bool in_ranges_ = false;
  /// The column Type, which text gives only in the first row of each type.
  std::string type_ = "GPU activities";
  std::map<std::string, int> devices_;
};

}  // namespace

std::optional<Recording> read_nvprof(TextStream& text, const Listener& listener) {
  NvprofReader reader(listener);
  while (const auto line = text.line()) reader.take(*line);
  return reader.recognised ? std::optional(reader.finish()) : std::nullopt;
}

}  // namespace gpuready
