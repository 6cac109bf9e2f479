// Profiles the sample with each profiler, and holds `report` to the sample's source and to the profiler's own figures.
#include <cmath>
#include <cstdlib>

#include "base/format.hpp"
#include "base/list.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "profile/csv.hpp"
#include "selftest/checks.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;

/// The rows that follow the header with these columns, each cut down to them.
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

double number_in(const std::string& text) { return std::strtod(replace_all(text, ",", "").c_str(), nullptr); }

/// The row of a table in `report`'s JSON for that kernel, with or without its parameters. Absent if there is none.
const Node& kernel_row(const Node& table, const std::string& kernel) {
  const Node* row =
      first_where(table.items, [&](const Node& one) { return before(one["name"].value, "(") == before(kernel, "("); });
  return row != nullptr ? *row : table["absent"];
}

class ProfilerTrial {
 public:
  /// `index` counts among the machine's profilers.
  ProfilerTrial(SelftestRun& run, std::size_t index)
      : run_(run),
        tool_(run.evidence.machine().profilers->at(index)),
        name_(strf("{}-{}", tool_.name, index + 1)),
        base_(run.scratch_file(name_)) {}

  void check() {
    constexpr auto basis = SelftestRun::Basis::command_verdict;
    run_.check("profile: " + name_, basis, [&] { return compare_with_source(); });
    if (tool_.name == "nsys") run_.check(strf("report: {} stats", name_), basis, [&] { return compare_with_stats(); });
    if (tool_.name == "ncu")
      run_.check(strf("report: {} import", name_), SelftestRun::Basis::raw_answers,
                 [&] { return compare_with_import(); });
  }

 private:
  /// The JSON of `profile`.
  Node profile() {
    const Strings variables = run_.on_first_gpu();
    if (!run_.sample_runs) throw SkipCheck{"the sample has not run"};
    const Strings arguments{"profile",
                            "--json",
                            "--profiler",
                            tool_.path,
                            tool_.name == "nsys" ? "--no-counters" : "--counters",
                            "-o",
                            base_,
                            run_.scratch_file("main.cu")};
    Node answer = json_answer(run_.evidence.run_own("profile-" + name_, run_.with_python(arguments), 120s, variables));
    for (const auto& finding : answer["findings"].items) {
      const std::string said = strf("{} [{}]", finding["summary"].value, finding["id"].value);
      const Strings unusable{"profiler.missing", "profiler.version-mismatch", "profiler.nvprof-unsupported",
                             "profiler.counters-denied", "profiler.counters-busy"};
      if (has(unusable, finding["id"].value)) throw SkipCheck{said};
      if (finding["severity"].value != "note") throw Error(said);
    }
    return answer;
  }

  SelftestCheck compare_with_source() {
    const Node answer = profile();
    const Node& launches = answer["tables"]["launches"];
    Comparison comparison("the sample's source");
    comparison.add("kernels", std::to_string(launches.items.size()), "2");
    for (const std::string kernel : {"divergent", "uniform"}) {
      const Node& row = kernel_row(launches, kernel);
      comparison.add(kernel, listed({row["calls"].value, row["grid"].value, row["block"].value}),
                     "1, 4096x1x1, 256x1x1");
      if (tool_.name == "nsys") continue;
      const Node& efficiency = row["branch_efficiency"];
      const bool diverges = efficiency.kind != Node::Kind::text && number_in(efficiency.value) < 100;
      comparison.add(kernel + "'s branch efficiency", efficiency.value, kernel == "divergent" ? "under 100" : "100",
                     efficiency && diverges == (kernel == "divergent"));
    }
    SelftestCheck check = comparison.result();
    check.detail =
        strf("{}: {}", run_.evidence.note(name_, [&] { return tool_.str() + " at " + tool_.path; }), check.detail);
    return check;
  }

  SelftestCheck compare_with_stats() {
    static_cast<void>(profile());
    const std::string database = base_ + ".sqlite";
    const Node report = json_answer(run_.evidence.run_own("report-" + name_, {"report", "--json", database}, 60s));
    std::vector<Strings> rows;
    // The report's name changed in 2023.
    for (const std::string kind : {"cuda_gpu_kern_sum", "gpukernsum"}) {
      if (!rows.empty()) continue;
      const Strings command{native_path(tool_.path), "stats", "--format", "csv", "--report", kind, database};
      rows = csv_rows(run_.evidence.run(name_ + "-" + kind, command, 60s).output,
                      {"Name", "Instances", "Total Time (ns)"});
    }
    if (rows.empty()) throw SkipCheck{"nsys stats printed no table of kernels"};
    const Node& kernels = report["tables"]["kernels"];
    Comparison comparison("nsys stats");
    comparison.add("kernels", std::to_string(kernels.items.size()), std::to_string(rows.size()));
    for (const auto& row : rows) {
      const Node& ours = kernel_row(kernels, row[0]);
      comparison.add(row[0] + "'s calls", ours["calls"].value, row[1]);
      comparison.add(row[0] + "'s ns", ours["total_ns"].value, row[2],
                     number_in(ours["total_ns"].value) == number_in(row[2]));
    }
    return comparison.result();
  }

  /// `profile` keeps the raw page, and the witness is the details page. Both are small enough for the archive.
  SelftestCheck compare_with_import() {
    static_cast<void>(profile());
    const std::string raw = run_.evidence.note(
        name_ + "-counters", [&] { return FileSystem().read_text(base_ + ".counters.csv").value_or(""); });
    const Strings command{native_path(tool_.path), "--import", base_ + ".ncu-rep", "--csv", "--print-units", "base"};
    const auto rows = csv_rows(run_.evidence.run(name_ + "-details", command, 60s, {"LC_ALL=C"}).output,
                               {"Kernel Name", "Metric Name", "Metric Value"});
    const Node report = json_answer(
        run_process({own_program(), "report", "--json", run_.evidence.scratch().write("counters.csv", raw)}, 20s));
    const ProfilerTable& table = run_.knowledge.profilers;
    Comparison comparison("ncu");
    for (const auto& row : rows) {
      const Node& launch = kernel_row(report["tables"]["launches"], row[0]);
      for (const auto& [column, names] : {std::pair("total_ns", table.duration),
                                          {"registers", table.registers},
                                          {"occupancy", table.metric("achieved_occupancy")->names},
                                          {"branch_efficiency", table.metric("branch_efficiency")->names}}) {
        const Node& ours = launch[column];
        // "no divergence" stands for ncu's 0.
        if (has(names, row[1]))
          comparison.add(strf("{}'s {}", before(row[0], "("), column), ours.value, row[2],
                         ours && std::abs(number_in(ours.value) - number_in(row[2])) <= 0.011);
      }
    }
    return comparison.result();
  }

  SelftestRun& run_;
  const Profiler& tool_;
  std::string name_;
  std::string base_;
};

}  // namespace

void check_profilers(SelftestRun& run) {
  const auto& profilers = run.evidence.facts().profilers;
  if (!profilers || profilers->empty())
    return run.checks.push_back({.detail = "no profiler is installed", .name = "profile"});
  for (std::size_t i = 0; i < profilers->size(); ++i) ProfilerTrial(run, i).check();
}

}  // namespace gpuready
