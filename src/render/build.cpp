// `build` and `new`.
#include "commands/build.hpp"

#include "commands/new.hpp"
#include "knowledge/build.hpp"
#include "profile/names.hpp"
#include "profile/tables.hpp"
#include "render/parts.hpp"

namespace gpuready {
namespace {

Cell limit_cell(Multiprocessor::Occupancy::Limit limit) {
  using Limit = Multiprocessor::Occupancy::Limit;
  if (limit == Limit::block_size) return Label{"block size", msg::limit_block_size()};
  if (limit == Limit::registers) return Label{"registers", msg::limit_registers()};
  return limit == Limit::shared_memory ? Label{"shared memory", msg::limit_shared_memory()} : Cell();
}

Table kernel_table(const BuildResult& result) {
  using Kind = Column::Kind;
  Table table{.id = "kernels",
              .columns = {{"name", msg::build_column_kernel(), Kind::name},
                          {"target", msg::build_column_target()},
                          {"registers", msg::build_column_registers(), Kind::count},
                          {"shared_bytes", msg::build_column_shared(), Kind::bytes},
                          {"stack_bytes", msg::build_column_stack(), Kind::bytes},
                          {"spill_store_bytes", msg::build_column_spill_stores(), Kind::bytes},
                          {"spill_load_bytes", msg::build_column_spill_loads(), Kind::bytes},
                          {"block", msg::build_column_block(), Kind::count},
                          {"occupancy_percent", msg::build_column_occupancy(), Kind::percent},
                          {"limited_by", msg::build_column_limited_by()}}};
  const BuildTable limits = result.situation->knowledge.build();
  for (const auto& kernel : result.build.output.kernels) {
    const Multiprocessor* room = limits.multiprocessor(kernel.target);
    const int block = std::min(result.block, kernel.most_threads.value_or(result.block));
    const auto fit = room != nullptr ? room->occupancy(kernel.needs, block) : Multiprocessor::Occupancy();
    table.rows.push_back({demangled(kernel.name), kernel.target.sm(), kernel.needs.registers, kernel.needs.shared,
                          kernel.stack, kernel.spill_stores, kernel.spill_loads, block,
                          room != nullptr ? Cell(fit.percent) : Cell(), limit_cell(fit.limit)});
  }
  std::sort(table.rows.begin(), table.rows.end());
  return table;
}

void write_kernels(TextWriter& out, const BuildResult& result) {
  out.gap();
  if (result.build.output.kernels.empty())
    return out.line({{result.only_ptx ? msg::holds_only_ptx() : msg::has_no_kernel()}});
  write_table(out, out.verbose() ? kernel_table(result) : with_short_names(kernel_table(result)));
  out.line("  ", {{msg::about_occupancy(), Tone::faint}});
}

}  // namespace

void write_text(TextWriter& out, const BuildResult& result) {
  write_findings(out, *result.situation, result.findings);
  out.gap();
  if (result.build.succeeded) {
    out.line(
        {out.mark(Mark::good),
         {result.build.compiled ? msg::output_is_built(result.output) : msg::output_is_up_to_date(result.output)}});
    if (result.situation->gpus.empty()) out.line({{msg::built_for_default_target(), Tone::faint}});
    if (result.lists_kernels) write_kernels(out, result);
  } else if (!result.toolchain && !result.flags_at_fault) {
    out.line({{msg::to_install_toolkit_run()}, {result.setup_command, Tone::strong}});
  } else if (result.toolchain && cause_among(result.findings) == nullptr) {
    out.line({{msg::the_build_failed(), Tone::bad}, {msg::start_with_first_error()}});
  }
}

Json json_of(const BuildResult& result) {
  Json toolchain;
  if (const auto& chosen = result.toolchain) {
    toolchain = Json::object({{"summary", chosen->describe()},
                              {"cuda", version_json(chosen->toolkit->version)},
                              {"nvcc", chosen->toolkit->nvcc},
                              {"targets", targets_json(chosen->targets)}});
  }
  Messages messages = verbatim(result.build.output.messages);
  if (result.build.failure) messages.push_back(*result.build.failure);
  return report_json({{"built", result.build.succeeded},
                      {"compiled", result.build.compiled},
                      {"output", Json::unless_empty(result.build.succeeded ? result.output : "")},
                      {"toolchain", toolchain},
                      {"command", result.build.command},
                      {"messages", messages},
                      {"kernels", table_json(kernel_table(result))},
                      {"cause", cause_json(result.findings)},
                      {"findings", findings_json(*result.situation, result.findings)}});
}

void write_text(TextWriter& out, const NewResult& result) {
  out.line({out.mark(Mark::good), {msg::sample_is_written(result.source)}});
  out.line({{msg::next_run()}, {result.next, Tone::strong}});
}

Json json_of(const NewResult& result) { return report_json({{"files", result.files}, {"next", Strings{result.next}}}); }

}  // namespace gpuready
