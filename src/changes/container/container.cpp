#include "changes/container/container.hpp"

#include "changes/job.hpp"
#include "config/container/daemon.hpp"
#include "config/merge.hpp"
#include "probe/container/engines.hpp"

namespace gpuready {
namespace {

/// Replaces daemon.json by what `edit` makes of it, but only if Docker can start with that.
void edit_daemon_json(const Job& job, const std::function<std::string(const std::string&)>& edit) {
  const std::string path = "/etc/docker/daemon.json";
  const Context context = live_context(job.environment);
  const auto knows = [&](const std::string& key) { return dockerd_knows(context, find_dockerd(context), key); };
  const auto checked_edit = [&](const std::string& bytes) {
    try {
      std::string text = edit(bytes);
      const auto faults = read_daemon_json(job.knowledge.formats(), path, text, knows).faults;
      if (!faults.empty()) throw Error(faults.front().message);
      return text;
    } catch (const Error& error) {
      throw Error(msg::daemon_json_not_fixed({.path = path, .reason = error.message()}));
    }
  };
  job.ledger.edit(path, checked_edit, Ledger::Merge::json);
}

bool has_image(const Job& job, const std::string& client, const std::string& image) {
  return job.ask({client, "image", "inspect", image}).succeeded();
}

void obtain_image(const Job& job, const std::string& client, const std::string& image) {
  if (!has_image(job, client, image))
    job.ledger.record_lasting(msg::image_stays({.client = file_name(client), .image = image}));
  job.run(job.command);
  require(has_image(job, client, image), msg::image_still_missing(image));
}

}  // namespace

void change::AddDockerGroup::make(const Job& job) const { job.run_without_undo(msg::docker_group_stays()); }

void change::RegisterRuntime::make(const Job& job) const {
  require(job.has_tool("nvidia-container-runtime"), msg::no_runtime());
  edit_daemon_json(job, daemon_json_with_runtime);
}

void change::FixDaemonJson::make(const Job& job) const {
  const auto undefined = job.has_tool("nvidia-container-runtime") ? UndefinedRuntime::define : UndefinedRuntime::drop;
  edit_daemon_json(job, [&](const std::string& bytes) { return fix_daemon_json(bytes, undefined); });
}

void change::GenerateCdi::make(const Job& job) const {
  job.ledger.watch(path, [&] { job.run(job.command); });
}

void change::SetNoCgroups::make(const Job& job) const {
  job.ledger.watch(container_toolkit_config, [&] { job.run(job.command); });
}

void change::WriteProjectFile::make(const Job& job) const {
  const auto content = [&](const std::string& present) { return present.empty() ? text : present; };
  job.ledger.edit(job.path(path), content, Ledger::Merge::none);
}

void change::PullImage::make(const Job& job) const {
  if (!has_image(job, client, image)) obtain_image(job, client, image);
}

void change::BuildImage::make(const Job& job) const { obtain_image(job, client, image); }

}  // namespace gpuready
