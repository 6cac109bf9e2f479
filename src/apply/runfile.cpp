// Removing a driver that NVIDIA's .run file installed, and putting it back.
//
// A record is "runfile" and then the driver packages that were installed beside it, with a tar archive attached.
#include "apply/packages.hpp"
#include "apply/tools.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/pattern.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/terminal/streams.hpp"

namespace gpuready {
namespace {

/// The installer's log has a line "NUMBER: PATH" for each file and link that it made or moved aside. It lacks the
/// modules that DKMS built afterwards.
Strings runfile_paths() {
  static const Pattern entry(R"(^\d+: (/.+))");
  const FileSystem files;
  Strings paths{"/var/lib/nvidia", "/var/lib/dkms/nvidia", "/usr/bin/nvidia-uninstall", "/usr/bin/nvidia-installer"};
  for (const auto& line : lines(read_whole("/var/lib/nvidia/log").value_or(""))) {
    if (const auto match = entry.first(line)) add_once(paths, match->groups[0]);
  }
  for (const char* modules : {"*/updates/dkms/nvidia*", "*/extra/nvidia*.ko*", "*/kernel/drivers/video/nvidia*"})
    append(paths, files.glob("/lib/modules", modules));
  std::erase_if(paths, [&](const std::string& path) { return !files.exists(path); });
  // tar would replace a link to a directory, such as /lib, by a directory.
  for (auto& path : paths) path = files.in_real_directory(path).substr(1);
  return paths;
}

Strings packaged_driver(const Knowledge& knowledge) {
  const bool dpkg = FileSystem().exists("/var/lib/dpkg/status");
  const Strings query = dpkg ? Strings{"dpkg-query", "--show", "--showformat", "${Package} ${db:Status-Status}\\n"}
                             : Strings{"rpm", "--query", "--all", "--queryformat", "%{NAME}\\n"};
  Strings names;
  for (const auto& line : find_tool(query[0]) ? lines(tool_output(query)) : Strings()) {
    const auto name = before(line, " ");
    if (matches_any(knowledge.platforms.driver_packages, name) && !matches_any({"* config-files", "* not-*"}, line))
      add_once(names, name);
  }
  return names;
}

}  // namespace

void uninstall_runfile(const Job& job) {
  if (!FileSystem().exists("/usr/bin/nvidia-uninstall")) return;
  const std::size_t index = job.ledger.records().size();
  const std::string archive = kept_packages(job.ledger, index) + "/driver.tar";
  const std::string list = archive + ".list";
  write_file(list, join(runfile_paths(), "\n") + "\n");
  const ProcessResult kept = ask_tool({"tar", "--create", "--file", archive, "--xattrs", "--directory", "/",
                                       "--verbatim-files-from", "--no-unquote", "--files-from", list});
  disk::remove(list);
  if (!kept.succeeded()) {
    disk::remove_tree(kept_packages(job.ledger, index));
    throw Error(strf("cannot keep a copy of the driver for undo, so nothing was changed: {}", trim(kept.errors)));
  }
  Ledger::Record record{"runfile"};
  append(record, packaged_driver(job.knowledge));
  job.ledger.record(record);
  run_package_tool({"nvidia-uninstall", "--silent"});
}

Strings revert_runfile(const Ledger& ledger) {
  Strings later = packaged_driver(Knowledge());
  std::erase_if(later, [&](const std::string& name) { return has(ledger.records().back(), name); });
  require(later.empty(), strf("the driver from the .run file cannot be put back while {} is installed. Remove that, "
                              "and run undo again",
                              join_and(later)));
  run_package_tool({"tar", "--extract", "--file", kept_packages(ledger, ledger.records().size() - 1) + "/driver.tar",
                    "--xattrs", "--xattrs-include=*", "--directory", "/"});
  run_tool({"ldconfig"});
  const FileSystem files;
  for (const auto& kernel : find_tool("depmod") ? files.list("/lib/modules").value_or(Strings()) : Strings()) {
    if (files.exists(strf("/lib/modules/{}/modules.dep", kernel))) run_tool({"depmod", kernel});
  }
  return {};
}

}  // namespace gpuready
