#include "apply/ledger.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "cli/outputs.hpp"
#include "cli/plan_report.hpp"
#include "cli/prepared.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"

namespace gpuready {
namespace {

/// Those that are there with other content. Compose would take ours before a file of its other names.
Strings in_the_way(const ImageFiles& image) {
  const FileSystem files;
  Strings names;
  for (const auto& [name, text] : image.files) {
    if (read_whole(files.absolute(name)).value_or(text) != text) names.push_back(name);
  }
  for (const auto& name : compose_file_names) {
    if (files.exists(files.absolute(name)) && !files.exists(files.absolute("compose.yaml"))) names.emplace_back(name);
  }
  return names;
}

/// Writes the files that differ. Returns the names of the copies that are kept of the `foreign` ones.
Strings write_files(const ImageFiles& image, const Strings& foreign, const Options& options) {
  const FileSystem files;
  Outputs outputs(options.requirement_files);
  std::map<std::string, std::string> texts;
  Strings copies;
  for (const auto& [name, text] : image.files) {
    const auto earlier = read_whole(files.absolute(name));
    if (earlier == text) continue;
    outputs.reserve(name, has(foreign, name) ? Replace::after_backup : Replace::nothing, MissingDirectory::make);
    texts[name] = text;
    if (!earlier) continue;
    std::string copy = name + ".bak";
    for (int number = 2; files.exists(files.absolute(copy)); ++number) copy = strf("{}.bak{}", name, number);
    outputs.reserve(copy, Replace::nothing);
    copies.push_back(copy);
  }
  for (const auto& copy : copies)
    disk::copy_file(files.absolute(copy.substr(0, copy.rfind(".bak"))), files.absolute(copy));
  for (const auto& [name, text] : texts) outputs.write(name, text);
  return copies;
}

}  // namespace

Outcome container_init_command(const std::shared_ptr<const Knowledge>& knowledge, const Options& options) {
  Options asked = options;
  asked.place = "container";
  asked.goals = options.file.empty() ? Strings() : Strings{options.file};
  append(asked.goals, options.files);
  const Request request = request_of(*knowledge, asked);
  Survey result = survey(knowledge, asked, request, false);
  Plan& plan = result.plan;
  Page page(terminal_of(Stream::output));
  if (!plan.image || any_of(plan.blockers, [](const Finding& blocker) { return blocker.id == "gpu.none"; })) {
    plan.steps.clear();
    show_plan(page, *knowledge, result);
    if (plan.image) page.line({{"No file was written. For another machine's GPU, give --gpu and --driver."}});
    return {options.json ? plan_json(*knowledge, result).str() : page.str(), problem_found};
  }
  const Strings foreign = in_the_way(*plan.image);
  if (!foreign.empty() && !options.force)
    throw Error(
        strf("{} {} there already. To judge what is there, run gpuready container check; to write anew and keep "
             "copies, add --force",
             join_and(foreign), foreign.size() == 1 ? "is" : "are"));
  const Strings copies = write_files(*plan.image, foreign, options);
  // What is left is the host's: the driver and the engine. None of it keeps the files from being written.
  std::erase_if(plan.steps,
                [](const Step& step) { return step.in_image || step.advisory || step.does(Verb::write_project_file); });
  const bool host_is_ready = plan.steps.empty();
  plan.steps.clear();
  plan.blockers.clear();
  Strings setup{"setup"};
  append(setup, asked.goals);
  append(setup, {"--in", "container"});
  for (const auto& text : options.with) append(setup, {"--with", text});
  for (const auto& file : options.requirement_files) append(setup, {"-r", file});
  const std::string next = host_is_ready ? plan.image->client + " compose run --rm dev" : own_command_line(setup);
  if (options.json)
    return {plan_json(*knowledge, result)
                .with({{"base", plan.image->base},
                       {"files", container_file_names},
                       {"copies", copies},
                       {"next", Strings{next}}})
                .str()};
  show_plan(page, *knowledge, result);
  page.gap();
  page.line({{strf("Wrote {}.", join_and(container_file_names)), Tone::good},
             {copies.empty() ? "" : strf(" The earlier ones are kept as {}.", join_and(copies))}});
  page.line(
      {{host_is_ready ? "For a terminal in it, type:"
                      : "The driver or the engine is not ready for it. This sees to that, and builds the image:"}});
  page.line({{"  " + next, Tone::strong}});
  return {page.str()};
}

}  // namespace gpuready
