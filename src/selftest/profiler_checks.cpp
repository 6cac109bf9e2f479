// Profiles the sample with each profiler, and compares `report` with its source and the profiler's own figures.
#include <cmath>
#include <cstdlib>

#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "profile/readers/csv.hpp"
#include "selftest/checks.hpp"

namespace gpuready {
namespace {

/// Returns the rows that follow the header with these columns, each cut down to them.
std::vector<Strings> csv_rows(const std::string& text, const Strings& columns) {
  std::optional<CsvHeader> header;
  std::vector<Strings> rows;
  for (const auto& line : lines(text)) {
    const auto fields = header ? csv_fields(line, header->separator) : std::nullopt;
    if (!header) header = CsvHeader::holding(line, columns);
    if (!fields) continue;
    Strings& row = rows.emplace_back();
    for (const auto& column : columns) row.emplace_back(header->in(*fields, column));
  }
  return rows;
}

double number_from(const std::string& text) { return std::strtod(replace_all(text, ",", "").c_str(), nullptr); }

/// Returns the row of a table in `report`'s JSON for a kernel, with or without its parameters; null if there is none.
Json kernel_row(const Json& table, const std::string& kernel) {
  const auto matches = [&](const Json& row) { return before(row["name"].text(), "(") == before(kernel, "("); };
  const Json* row = first_where(table.items(), matches);
  return row != nullptr ? *row : Json();
}

struct ProfilerChecks {
  SelftestRun& run;
  const Profiler& tool;
  /// Such as "nsys-2", for the second of the machine's profilers.
  std::string name;
  std::string base = run.scratch_file(name);

  void check() {
    run.check("profile: " + name, Basis::command_verdict, [&] { return compare_with_source(); });
    if (is_nsys())
      run.check(strf("report: {} stats", name), Basis::command_verdict, [&] { return compare_with_stats(); });
    if (tool.tool == Profiler::Tool::ncu)
      run.check(strf("report: {} import", name), Basis::raw_answers, [&] { return compare_with_import(); });
  }

  [[nodiscard]] bool is_nsys() const { return tool.tool == Profiler::Tool::nsys; }

  /// Returns the JSON of `profile` on the sample.
  Json profile() {
    run.require_sample();
    Strings arguments{"profile", "--json", "--profiler", tool.path, is_nsys() ? "--no-counters" : "--counters"};
    append(arguments, {"-o", base, run.scratch_file("main.cu")});
    Json answer =
        json_answer(run.evidence.run_own("profile-" + name, run.with_python(arguments), 120s, run.on_first_gpu()));
    for (const auto& finding : answer["findings"].items()) {
      const Message said =
          msg::finding_with_id({.id = finding["id"].text(), .summary = message_in(finding["summary"])});
      const Strings unusable{"profiler.missing", "profiler.version-mismatch", "profiler.nvprof-unsupported",
                             "profiler.counters-denied", "profiler.counters-busy"};
      if (has(unusable, text_of(finding["id"]))) throw SkipCheck{said};
      if (text_of(finding["severity"]) != "note") throw Error(said);
    }
    return answer;
  }

  SelftestCheck compare_with_source() {
    const Json answer = profile();
    const Json& launches = answer["tables"]["launches"];
    Comparison comparison(msg::witness_source());
    comparison.add(msg::kernels(), std::to_string(launches.items().size()), "2");
    for (const std::string kernel : {"divergent", "uniform"}) {
      const Json row = kernel_row(launches, kernel);
      comparison.add(kernel, listed({text_of(row["calls"]), text_of(row["grid"]), text_of(row["block"])}),
                     "1, 4096x1x1, 256x1x1");
      if (is_nsys()) continue;
      const Json& efficiency = row["branch_efficiency"];
      const bool diverges = efficiency.number().value_or(100) < 100;
      comparison.add(msg::kernel_figure({.column = "branch_efficiency", .kernel = kernel}), text_of(efficiency),
                     kernel == "divergent" ? "< 100" : "100",
                     !text_of(efficiency).empty() && diverges == (kernel == "divergent"));
    }
    const SelftestCheck found = comparison.result();
    const std::string title = run.evidence.note(name, [&] { return tool.str() + ", " + tool.path; });
    return {found.result, msg::with_detail({.detail = found.detail, .subject = title})};
  }

  SelftestCheck compare_with_stats() {
    static_cast<void>(profile());
    const std::string database = base + ".sqlite";
    const Json report = json_answer(run.evidence.run_own("report-" + name, {"report", "--json", database}, 60s));
    std::vector<Strings> rows;
    // The report's name changed in 2023.
    for (const std::string kind : {"cuda_gpu_kern_sum", "gpukernsum"}) {
      const Strings command{native_path(tool.path), "stats", "--format", "csv", "--report", kind, database};
      rows =
          csv_rows(run.evidence.run(name + "-" + kind, command, 60s).output, {"Name", "Instances", "Total Time (ns)"});
      if (!rows.empty()) break;
    }
    if (rows.empty()) throw SkipCheck{msg::no_nsys_table()};
    const Json& kernels = report["tables"]["kernels"];
    Comparison comparison("nsys stats");
    comparison.add(msg::kernels(), std::to_string(kernels.items().size()), std::to_string(rows.size()));
    for (const auto& row : rows) {
      const Json ours = kernel_row(kernels, row[0]);
      comparison.add(msg::kernel_figure({.column = "calls", .kernel = row[0]}), text_of(ours["calls"]), row[1]);
      comparison.add(msg::kernel_figure({.column = "total_ns", .kernel = row[0]}), text_of(ours["total_ns"]), row[2],
                     number_from(text_of(ours["total_ns"])) == number_from(row[2]));
    }
    return comparison.result();
  }

  /// `profile` keeps the raw page, and the witness is the details page. Both are small enough for the archive.
  SelftestCheck compare_with_import() {
    static_cast<void>(profile());
    const std::string raw = run.evidence.note(
        name + "-counters", [&] { return FileSystem().read_text(base + ".counters.csv").value_or(""); });
    const Strings command{native_path(tool.path), "--import", base + ".ncu-rep", "--csv", "--print-units", "base"};
    const auto rows = csv_rows(run.evidence.run(name + "-details", command, 60s, {"LC_ALL=C"}).output,
                               {"Kernel Name", "Metric Name", "Metric Value"});
    const Strings read{own_program(), "report", "--json", run.evidence.scratch().write("counters.csv", raw)};
    const Json report = json_answer(run.evidence.run_again("report-" + name, read, 60s));
    const ProfilerTable& table = run.knowledge.profilers();
    Comparison comparison("ncu");
    for (const auto& row : rows) {
      const Json launch = kernel_row(report["tables"]["launches"], row[0]);
      for (const auto& [column, names] : {std::pair("total_ns", table.duration),
                                          {"registers", table.registers},
                                          {"occupancy", table.metric("achieved_occupancy")->names},
                                          {"branch_efficiency", table.metric("branch_efficiency")->names}}) {
        const std::string ours = text_of(launch[column]);
        // "no divergence" stands for ncu's 0.
        if (has(names, row[1]))
          comparison.add(msg::kernel_figure({.column = column, .kernel = before(row[0], "(")}), ours, row[2],
                         !ours.empty() && std::abs(number_from(ours) - number_from(row[2])) <= 0.011);
      }
    }
    return comparison.result();
  }
};

}  // namespace

void check_profilers(SelftestRun& run) {
  const auto& profilers = run.evidence.facts().profilers;
  if (!profilers || profilers->empty()) return run.skip("profile", msg::no_profiler());
  int number = 0;
  for (const auto& tool : *run.evidence.machine().profilers)
    ProfilerChecks{run, tool, strf("{}-{}", spelling_of(tool.tool), ++number)}.check();
}

}  // namespace gpuready
