#include "probe/inspect.hpp"

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "cli/common.hpp"
#include "diagnose/runs.hpp"
#include "host/process/task.hpp"
#include "probe/gpu/assumptions.hpp"

namespace gpuready {
namespace {

struct InspectReport {
  const Situation& situation;
  const Inspection& inspection;
  const RunVerdict& verdict;
  bool verbose;
};

/// The driver is started only where files cannot tell what the GPUs are, as under WSL.
void ask_driver_if_need_be(const std::shared_ptr<const Knowledge>& knowledge, const Options& options,
                           Machine& machine) {
  ProbeOptions wanted = probe_options(options);
  wanted.software = false;
  wanted.engines.reset();
  const bool known = machine.gpus && all_of(*machine.gpus, [](const Gpu& gpu) { return gpu.capability.has_value(); });
  if (wanted.live && !known && options.gpus.empty()) machine = probe(knowledge, wanted);
}

std::string as_json(const InspectReport& report) {
  const Inspection& inspection = report.inspection;
  const auto on_gpu = [](const RunVerdict::OnGpu& on) {
    return Json::object({{"name", on.gpu.name},
                         {"architecture", sm_json(on.gpu)},
                         {"runs", on.runs},
                         {"how", Json::unless_empty(on.how)},
                         {"reason", on.reason},
                         {"members_left_out", on.left_out}});
  };
  const auto member = [](const Inspection::Member& file) {
    return Json::object({{"path", file.path},
                         {"cubins", file.code.names(Target::Kind::cubin)},
                         {"ptx", file.code.names(Target::Kind::ptx)}});
  };
  return Json::object({{"schema", 1},
                       {"file", inspection.path},
                       {"format", inspection.format},
                       {"cubins", inspection.code.names(Target::Kind::cubin)},
                       {"ptx", inspection.code.names(Target::Kind::ptx)},
                       {"cuda", json_of(report.verdict.cuda)},
                       {"runs", report.verdict.runs},
                       {"gpus", Json::array(report.verdict.gpus, on_gpu)},
                       {"driver", json_of(report.situation.driver.version)},
                       {"libraries", Json::array(inspection.libraries,
                                                 [](const LoadedLibrary& library) { return json_of(library); })},
                       {"members", Json::array(inspection.members, member)},
                       {"unknown", json_of(inspection.unreadable)}})
      .str();
}

void show_field(Page& page, const char* name, const std::string& value) {
  page.line({{strf("{:<10}", name), Tone::strong}, {value}});
}

void show_code(Page& page, const InspectReport& report) {
  const Inspection& inspection = report.inspection;
  const DeviceCode& code = inspection.code;
  Strings ptx;
  for (const auto& entry : code.entries) {
    if (entry.ptx_version) ptx.push_back(strf("{} (PTX {})", entry.target.str(), entry.ptx_version->str()));
  }
  const Strings cubins = code.names(Target::Kind::cubin);
  if (code.empty()) {
    show_field(page, "GPU code", code.link_time_ir ? "link-time IR only, which a linker has to finish" : "none");
  } else {
    show_field(page, "Cubins", cubins.empty() ? "none" : join(cubins, " "));
    show_field(page, "PTX", ptx.empty() ? "none" : join(ptx, " "));
  }
  if (const auto& cuda = report.verdict.cuda)
    show_field(page, "Needs", strf("CUDA {} or later to build; {} to run", cuda->str(), report.verdict.driver_needed));
  if (inspection.members.empty() || inspection.members.front().path == inspection.path) return;
  const std::size_t shown =
      report.verbose ? inspection.members.size() : std::min<std::size_t>(inspection.members.size(), 12);
  for (std::size_t i = 0; i < shown; ++i) {
    const auto& member = inspection.members[i];
    show_field(page, i == 0 ? "In" : "",
               strf("{}: {}", trim(after(member.path, inspection.path), "/"), member.code.str()));
  }
  if (shown < inspection.members.size())
    show_field(page, "", strf("... and {} more, which -v shows", inspection.members.size() - shown));
}

void show_library(Page& page, const InspectReport& report, const LoadedLibrary& library, const std::string& lead,
                  const std::string& indent) {
  if (library.absent()) {
    const bool driver = report.situation.knowledge.cuda.is_driver_library(library.name);
    page.line({{lead + library.name},
               {driver ? " not found; it comes with the driver" : " not found", driver ? Tone::faint : Tone::bad}});
    return;
  }
  page.line({{lead + library.name + (library.path ? " => " + *library.path : "")},
             {strf(" [{}]", name_of(library.found_by)), Tone::faint}});
  if (!library.damage.empty()) page.line({{indent}, {"cannot be loaded: " + library.damage, Tone::bad}});
  for (const auto& copy : library.shadows) page.line({{indent}, {"shadows " + copy, Tone::warning}});
  for (const auto& [kind, gaps] :
       {std::pair("version", &library.missing_versions), std::pair("symbol", &library.missing_symbols)}) {
    const std::size_t shown = report.verbose ? gaps->size() : std::min<std::size_t>(gaps->size(), 4);
    for (std::size_t i = 0; i < shown; ++i) {
      page.line(
          {{indent},
           {strf("lacks {} {}, needed by {}", kind, (*gaps)[i].what, file_name((*gaps)[i].wanted_by)), Tone::bad}});
    }
    if (shown < gaps->size())
      page.line({{indent}, {strf("... and {} more, which -v shows", gaps->size() - shown), Tone::faint}});
  }
}

/// Each library stands once, under the file that first asks for it.
void show_tree(Page& page, const InspectReport& report, const std::string& parent, const std::string& indent,
               std::vector<bool>& shown) {
  const auto& libraries = report.inspection.libraries;
  std::vector<std::size_t> children;
  for (std::size_t i = 0; i < libraries.size(); ++i) {
    if (shown[i] || libraries[i].needed_by != parent) continue;
    shown[i] = true;
    children.push_back(i);
  }
  for (const std::size_t i : children) {
    const std::string below = indent + page.trunk(i == children.back());
    show_library(page, report, libraries[i], indent + page.branch(i == children.back()), below + "  ");
    if (libraries[i].path) show_tree(page, report, libraries[i].path.value_or(""), below, shown);
  }
}

void show_verdict(Page& page, const InspectReport& report) {
  const RunVerdict& verdict = report.verdict;
  page.gap();
  for (const auto& on : verdict.gpus) {
    const char* word = !on.runs ? "Unknown on" : *on.runs ? "Runs on" : "Does not run on";
    page.line({page.mark(!on.runs   ? Mark::unknown
                         : *on.runs ? Mark::good
                                    : Mark::bad),
               {strf("{} {}: ", word, report.situation.describe(on.gpu)), Tone::strong},
               {on.reason}});
    Strings names;
    for (const auto& path : on.left_out) names.push_back(file_name(path));
    if (!names.empty())
      page.line({page.mark(Mark::warning), {"But not the code in ", Tone::strong}, {join_and(names)}});
  }
  if (verdict.gpus.empty() && !report.inspection.code.empty()) {
    page.line({page.mark(Mark::unknown), {"No GPU is known here. Name one, as in --gpu \"RTX 4090\" --driver 580"}});
  }
  if (!verdict.broken_libraries.empty()) {
    page.line({page.mark(Mark::bad), {"Cannot load ", Tone::strong}, {join_and(verdict.broken_libraries)}});
  } else if (!report.inspection.libraries.empty()) {
    page.line({page.mark(Mark::good), {"No library is missing, apart from any of the driver's"}});
  }
}

std::string as_text(const InspectReport& report) {
  const Inspection& inspection = report.inspection;
  Page page(terminal_of(Stream::output));
  page.line({{inspection.path, Tone::strong}, {strf(" ({})", inspection.format)}});
  show_code(page, report);
  std::vector<bool> shown(inspection.libraries.size());
  for (std::size_t i = 0; i < shown.size(); ++i) {
    if (shown[i]) continue;
    const std::string& parent = inspection.libraries[i].needed_by;
    page.gap();
    page.line({{parent == inspection.path ? file_name(parent) : std::string(trim(after(parent, inspection.path), "/")),
                Tone::strong}});
    show_tree(page, report, parent, "", shown);
  }
  show_unknowns(page, inspection.unreadable, report.verbose);
  show_verdict(page, report);
  return page.str();
}

}  // namespace

Outcome inspect_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  const Assumptions assumptions(*knowledge, options.gpus, options.driver);
  ProbeOptions from_files = probe_options(options);
  from_files.software = from_files.live = false;
  from_files.engines.reset();
  Task<Machine> probing([knowledge, from_files] { return probe(knowledge, from_files); });
  const Inspection inspection = inspect(knowledge, options.root, options.file);
  Machine machine = probing.get();
  if (!inspection.code.empty()) ask_driver_if_need_be(knowledge, options, machine);
  assumptions.apply(machine);
  const Situation situation(*knowledge, machine);
  const RunVerdict verdict = judge_file(situation, inspection);
  const InspectReport report{situation, inspection, verdict, options.verbose};
  return {options.json ? as_json(report) : as_text(report), verdict.fine() ? fine : problem_found};
}

}  // namespace gpuready
