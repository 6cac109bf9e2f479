#include "cli/survey.hpp"

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "cli/common.hpp"
#include "cli/input.hpp"
#include "cli/prepared.hpp"
#include "host/files/directories.hpp"
#include "host/files/file_system.hpp"
#include "plan/system/bare.hpp"
#include "plan/system/steps.hpp"
#include "probe/gpu/assumptions.hpp"

namespace gpuready {
namespace {

class Surveyor {
 public:
  Surveyor(const std::shared_ptr<const Knowledge>& knowledge, const Options& options, Request request, bool changes)
      : knowledge_(knowledge), options_(options), request_(std::move(request)), changes_(changes) {}

  Survey run() && {
    if (!options_.wsl.empty() && !on_windows) throw Error("--wsl is for Windows. Inside a distribution, leave it out");
    const bool in_guest = on_windows && (request_.place == Request::Place::wsl || request_.goal("wsl") != nullptr);
    if (request_.place != Request::Place::container) request_.account_libraries = account_library_directories();
    look_here(in_guest ? "" : options_.python);
    if (on_windows && !survey_.plan.distribution.empty()) look_inside(options_.python);
    // The directory for a new environment may hold one that an earlier run has made.
    Strings tried;
    while (survey_.plan.environment_is_new) {
      const std::string directory = survey_.plan.environment;
      if (has(tried, directory)) {
        survey_.plan = {.conflict = strf("The environments in {} do not fit these goals, and stand where a new one "
                                         "would go. Move one away, or work in another folder",
                                         join_and(tried))};
      } else if (look_into(directory)) {
        tried.push_back(directory);
      } else {
        break;
      }
    }
    return std::move(survey_);
  }

 private:
  Machine look(const std::string& python, const std::string& distribution, bool& described_only) const {
    Options wanted = options_;
    wanted.python = python;
    wanted.wsl = distribution;
    const bool needs_engine =
        request_.place == Request::Place::container || request_.goal("docker") != nullptr || survey_.plan.image;
    return examine(knowledge_, wanted, needs_engine, described_only);
  }

  void look_here(const std::string& python) {
    bool described_only = false;
    const bool knew_of_image = request_.place == Request::Place::container || survey_.plan.image;
    survey_.machine = look(python, "", described_only);
    request_.without_driver = changes_ && described_only && request_.goal("driver") == nullptr;
    if (const auto& present = survey_.machine.python; present && FileSystem().exists(installing_mark(present->prefix)))
      append(request_.unfinished, {"python", "extras"});
    survey_.plan = plan_setup(*knowledge_, survey_.machine, request_);
    if (survey_.plan.image && !knew_of_image) look_here(python);  // now the engines have to be asked
  }

  void look_inside(const std::string& python) {
    const WslDistribution* usable = usable_distribution(survey_.machine);
    if (usable == nullptr && options_.wsl.empty()) return;
    // One that was left half prepared is examined once it has its user.
    if (has(request_.unfinished, "distribution")) return;
    bool ignored = false;
    const Machine guest = look(python, options_.wsl.empty() ? usable->name : options_.wsl, ignored);
    inside_ = !guest.system.windows;
    if (!inside_) survey_.machine.windows->wsl = guest.windows->wsl;  // it says why that did not start
    survey_.plan = plan_setup(*knowledge_, survey_.machine, request_, inside_ ? &guest : nullptr);
  }

  /// False if there is no environment.
  bool look_into(const std::string& directory) {
    const FileSystem files;
    const std::string path = files.absolute(directory);
    if (survey_.plan.distribution.empty()) {
      if (!files.exists(path + "/pyvenv.cfg") || files.exists(unfinished_mark(path))) return false;
      look_here(directory);
      return true;
    }
    if (!inside_ || directory == Workplace().environment) return false;  // the guest finds that one by itself
    try {
      look_inside(directory);
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  const std::shared_ptr<const Knowledge>& knowledge_;
  const Options& options_;
  Request request_;
  bool changes_;
  bool inside_ = false;
  Survey survey_;
};

}  // namespace

Machine examine(const std::shared_ptr<const Knowledge>& knowledge, const Options& options, bool wants_engines,
                bool& described_only) {
  const Assumptions assumptions(*knowledge, options.gpus, options.driver);
  ProbeOptions wanted = probe_options(options, wants_engines);
  wanted.planning = true;
  Machine machine = probe_prepared(knowledge, wanted);
  described_only = !options.gpus.empty() && !options.driver && !Situation(*knowledge, machine).has_gpu();
  assumptions.apply(machine);
  return machine;
}

Survey survey(const std::shared_ptr<const Knowledge>& knowledge, const Options& options, Request request,
              bool changes) {
  Strings described;
  for (const auto& [name, value] : {std::pair("--os", options.os),
                                    {"--from", options.from},
                                    {"--driver", options.driver.value_or("")},
                                    {"--wsl", options.wsl}}) {
    if (!value.empty()) append(described, {name, value});
  }
  for (const auto& gpu : options.gpus) append(described, {"--gpu", gpu});
  if (options.as_user) described.emplace_back("--user");
  if (options.os.empty() && options.from.empty() && options.root.empty()) {
    Survey result = Surveyor(knowledge, options, std::move(request), changes).run();
    result.described = described;
    return result;
  }
  const Assumptions assumptions(*knowledge, options.gpus, options.driver);
  Machine machine = !options.os.empty()     ? bare_system(*knowledge, options.os)
                    : !options.from.empty() ? read_machine(*knowledge, options.from).machine
                                            : probe(knowledge, probe_options(options));
  assumptions.apply(machine);
  Plan plan = plan_setup(*knowledge, machine, request);
  return {std::move(machine), std::move(plan), {}, described};
}

}  // namespace gpuready
