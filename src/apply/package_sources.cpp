// The sources and pins of apt and dnf.
#include "config/package_sources.hpp"

#include <map>

#include "apply/packages.hpp"
#include "apply/tools.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "config/merge.hpp"
#include "host/files/file_system.hpp"
#include "host/terminal/streams.hpp"
#include "probe/system/packages.hpp"

namespace gpuready {
namespace {

void add_apt_source(const Job& job) {
  const Context context = live_context();
  const PackageSources wanted = read_package_sources(job[0], job[1], dpkg_architecture(context));
  require(!wanted.empty(), job[1] + " is not a repository that gpuready knows");
  if (usable_source(probe_package_sources(context), wanted.front().repository) != nullptr) return;
  job.ledger.edit(job[0], [&](const std::string& bytes) {
    return with_lines(bytes, [&](Strings& rows) { add_once(rows, job[1]); });
  });
}

void disable_apt_sources(const Job& job) {
  const Context context = live_context();
  const PackageSources sources = probe_package_sources(context);
  const auto goes = [&](const PackageSource& source) {
    return source.repository == job[0] && clashes(sources, source);
  };
  for (const auto& path : apt_source_files(context.files)) {
    job.ledger.edit(path, [&](const std::string& bytes) {
      return with_sources_disabled(path, bytes, dpkg_architecture(context), goes);
    });
  }
}

/// Below 100, a version never replaces an installed one. The first pin that names a package counts.
std::string driver_pins(const PlatformTable& platforms, Strings driver) {
  // cuda-keyring's own pin would also replace these, which build and configure the driver.
  append(driver, {"dkms", "libxnvctrl*"});
  std::string text = "# Written by gpuready: NVIDIA's repository does not replace the distribution's driver.\n";
  for (const auto& [names, priority] : {std::pair(platforms.container_packages, 500), std::pair(driver, 50)}) {
    for (const char* pin : {"release l=NVIDIA CUDA", "origin developer.download.nvidia.com"})
      text += strf("\nPackage: {}:any\nPin: {}\nPin-Priority: {}\n", join(names, ":any "), pin, priority);
  }
  return text;
}

void prefer_driver(const Job& job) {
  const PlatformTable& platforms = job.knowledge.platforms;
  const bool distributions = job[0] == "distribution";
  Strings driver = platforms.driver_packages;
  append(driver, platforms.driver_parts);
  if (job[1] == "apt")
    return job.ledger.edit(
        driver_pin_file, [&](const std::string&) { return distributions ? driver_pins(platforms, driver) : ""; },
        "whole");
  const auto change = [&](Strings& excluded) {
    std::erase_if(excluded, [&](const std::string& name) { return has(driver, name); });
    if (distributions) append(excluded, driver);
  };
  for (const auto& path : FileSystem().glob("/etc/yum.repos.d", "*.repo")) {
    job.ledger.edit(path,
                    [&](const std::string& bytes) { return with_repo_setting(bytes, job[1], "excludepkgs", change); });
  }
}

void fetch_source(const Job& job) {
  job.ledger.edit(
      job[0],
      [&](const std::string& present) {
        // A file that is there stays, unless it is not what its name says, such as a saved error page.
        const char* mark = job[0].ends_with(".asc") ? "BEGIN PGP PUBLIC KEY BLOCK" : "baseurl";
        std::string text = contains(present, mark) ? present : fetch_text(job[1]).value_or("");
        require(contains(text, mark), strf("{} is missing, or is not what it should be", job[1]));
        return text;
      },
      "whole");
}

void fetch_keyring(const Job& job) {
  const std::string bytes = fetch_text(job[0]).value_or("");
  require(bytes.starts_with("!<arch>"), job[0] + " is missing, or is not a package");
  // Into the administrator's directory, where no one can exchange it before it is installed.
  write_file(join_path(own_state(true), file_name(job[0])), bytes);
}

void enable_components(const Job& job) {
  bool found = false;
  for (const auto& path : apt_source_files(FileSystem())) {
    job.ledger.edit(path, [&](const std::string& bytes) { return with_apt_components(bytes, job[0], job.from(1)); });
    found = found || has(words(read_whole(path).value_or("")), job[1]);
  }
  require(found, "Debian's own entry was not found in /etc/apt: add the components by hand");
  apt_refresh();
}

void comment_source(const Job& job) {
  job.ledger.edit(job[0], [&](const std::string& bytes) {
    return with_lines_disabled(bytes, [&](const std::string& line) {
      return any_of(job.from(1), [&](const std::string& url) { return contains(line, url); });
    });
  });
}

void enable_dnf_source(const Job& job) {
  const PackageSources sources = probe_package_sources(live_context());
  const auto* source =
      first_where(sources, [&](const PackageSource& one) { return one.repository == job[0] && !one.mirror; });
  require(source != nullptr, strf("no file in /etc/yum.repos.d has the vendor's entry for {}", job[0]));
  job.ledger.edit(source->file, [&](const std::string& bytes) {
    return with_repo_setting(bytes, job[0], "enabled", [](Strings& value) { value = {"1"}; });
  });
}

void rename_source(const Job& job) { job.ledger.rename(job[0], job[0] + ".bak"); }

}  // namespace

bool change_package_sources(const Job& job) {
  static const std::map<Verb, void (*)(const Job&)> handlers{{Verb::enable_components, enable_components},
                                                             {Verb::fetch_keyring, fetch_keyring},
                                                             {Verb::fetch_source, fetch_source},
                                                             {Verb::add_apt_source, add_apt_source},
                                                             {Verb::disable_apt_sources, disable_apt_sources},
                                                             {Verb::enable_dnf_source, enable_dnf_source},
                                                             {Verb::prefer_driver, prefer_driver},
                                                             {Verb::rename_source, rename_source},
                                                             {Verb::comment_source, comment_source}};
  const auto handler = handlers.find(job.change.verb);
  if (handler != handlers.end()) handler->second(job);
  return handler != handlers.end();
}

}  // namespace gpuready
