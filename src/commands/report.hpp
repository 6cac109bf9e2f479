#pragma once

#include "commands/files/outputs.hpp"
#include "profile/tables.hpp"

namespace gpuready {

enum class ReportFormat { text, csv, json, markdown };

Strings offer_tables(const Cursor& cursor);

/// The options that `profile` shares.
struct ReadingArgs {
  FIELDS;
  Strings FIELD(tables, Option{"--table NAMES", msg::option_table()}, tag::Offer{offer_tables});
  std::optional<ReportFormat> FIELD(format, Option{"--format NAME", msg::option_report_format()},
                                    tag::Choices{"text csv json markdown,md"});
  std::string FIELD(sort, Option{"--sort COLUMN", msg::option_sort()}, tag::MayBeEmpty{});
  Strings FIELD(filters, Option{"--filter TEXT", msg::option_filter()});
  Strings FIELD(hidden, Option{"--hide WHAT", msg::option_hide()});
  Strings FIELD(columns, Option{"--columns NAMES", msg::option_columns()});
  std::optional<int> FIELD(top, Option{"--top N", msg::option_top()}, tag::Between{0, 1 << 30});
  std::string FIELD(device, Option{"--device N", msg::option_report_device()}, tag::MayBeEmpty{});
  std::string FIELD(range, Option{"--range FROM:TO", msg::option_range()});
  std::string FIELD(html, Option{"--html OUT", msg::option_html()});
  bool FIELD(open, Option{"--open", msg::option_open()});
  std::string FIELD(log_file, Option{"--log-file FILE", msg::option_log_file()});
};

struct ReportArgs {
  FIELDS;
  Strings FIELD(files, Option{"files", msg::option_report_files()}, tag::Required{});
  Strings FIELD(metrics, Option{"-m,--metrics NAMES", msg::option_report_metrics()});
  std::string FIELD(compare, Option{"--compare AFTER", msg::option_compare()});
  ReadingArgs FIELD(reading);
  ViewArgs FIELD(view);

  [[nodiscard]] ReportFormat format() const {
    return view.json ? ReportFormat::json : reading.format.value_or(ReportFormat::text);
  }
};

/// A profile as it is to be shown: read, judged and arranged.
struct ReportResult {
  Destination destination;
  SharedSituation situation;
  Findings findings;
  /// From `profile`: the files that are kept, whether one had to go elsewhere, and the program's exit status.
  Strings kept_files;
  bool misplaced = false;
  std::optional<int> command_status;

  ReportFormat format = ReportFormat::text;
  /// The file, as it was typed.
  std::string title;
  Summary summary;
  /// With --compare, the earlier profile.
  std::string earlier_title;
  std::optional<Summary> earlier;
  Message selection;
  std::vector<Table> tables;
  /// False where only tables were asked for.
  bool with_summary = true;
  /// The web page, if one was written.
  std::string page;

  [[nodiscard]] int status() const {
    if (command_status.value_or(0) != 0) return command_status.value_or(0);
    return misplaced ? problem_found : status_of(findings);
  }
};

ReportResult run_report(const Call& call, const ReportArgs& args);

/// The first half of a report. Throws Error for an option that no profile could satisfy, and reserves the outputs.
ReportResult begin_report(const Call& call, const ReportArgs& args, const Strings& inputs);
/// The second half. Reads `args.files`, of which there may be none, into a result that has its situation.
void complete_report(const Call& call, const ReportArgs& args, ReportResult& result);

}  // namespace gpuready
