// Reading the records that pip and conda keep of their packages.
#include "base/list.hpp"
#include "base/path.hpp"
#include "changes/ledger.hpp"
#include "changes/python/contents.hpp"
#include "config/node.hpp"
#include "host/files/file_system.hpp"

namespace gpuready {
namespace {

std::string record_text(const std::string& path) { return FileSystem().is_file(path) ? *read_whole(path) : ""; }

/// One list of a conda record. The whole record of a large package has more nodes than the JSON parser accepts.
Strings conda_list(const std::string& record, const std::string& key) {
  const std::string_view rest = trim(after(record, "\"" + key + "\":"));
  std::size_t at = 0;
  for (bool quoted = false; at < rest.size() && (quoted || rest[at] != ']'); at += rest[at] == '\\' ? 2 : 1)
    quoted = quoted != (rest[at] == '"');
  return json_or_absent(rest.substr(0, at + 1)).texts();
}

/// The path in a row of RECORD, whose last two cells hold no comma.
std::string recorded_path(const std::string& row) {
  const std::string cell = row.substr(0, row.rfind(',', row.rfind(',') - 1));
  return cell.starts_with('"') ? replace_all(cell.substr(1, cell.size() - 2), "\"\"", "\"") : cell;
}

}  // namespace

InstalledPackage InstalledPackage::from_record(const std::string& path, std::string fingerprint) {
  InstalledPackage package{.record = path, .fingerprint = std::move(fingerprint)};
  const std::string entry = file_name(path.ends_with("/RECORD") ? parent_path(path) : path);
  Strings parts = split(entry.substr(0, entry.rfind('.')), "-");
  // conda has NAME-VERSION-BUILD, with dashes in the name; pip has NAME-VERSION.
  const std::size_t version = package.from_conda() && parts.size() > 2 ? parts.size() - 2 : 1;
  if (version < parts.size()) package.version = parts[version];
  parts.resize(version);
  package.name = normal_package_name(join(parts, "-"));
  return package;
}

Strings InstalledPackage::files(const std::string& root) const {
  const std::string text = record_text(join_path(root, record));
  Strings paths{record};
  if (from_conda()) {
    for (const auto& path : conda_list(text, "files")) paths.push_back(native::portable_path(path));
  } else if (record.ends_with("/RECORD")) {
    for (const auto& row : lines(text))
      paths.push_back(normal_path(join_path(parent_path(parent_path(record)), recorded_path(row))));
  }
  return paths;
}

std::vector<Requirement> InstalledPackage::requirements(const std::string& root) const {
  const std::string path = join_path(root, record);
  std::vector<Requirement> all;
  if (from_conda()) {
    for (const auto& spec : conda_list(record_text(path), "depends")) {
      const Strings parts = words(spec);
      // Alternatives, which Python's specifiers lack, are taken as met.
      if (!parts.empty())
        all.push_back({normal_package_name(parts[0]), parts.size() > 1 && !contains(parts[1], "|") ? parts[1] : ""});
    }
    return all;
  }
  for (const auto& line : lines(before(record_text(parent_path(path) + "/METADATA"), "\n\n"))) {
    const auto requirement = line.starts_with("Requires-Dist:") ? Requirement::parse(after(line, ":")) : std::nullopt;
    if (requirement && !contains(requirement->marker, "extra")) all.push_back(*requirement);
  }
  return all;
}

InstalledPackages installed_packages(const std::string& root) {
  const FileSystem files;
  Strings records = files.glob(root, "conda-meta/*.json");
  for (const char* pattern : {"lib*/python*/site-packages", "Lib/site-packages", "Python*/site-packages"}) {
    for (const auto& site : files.glob(root, pattern)) {
      // A venv's lib64 and conda's python3.1 are second names.
      const auto is_alias = [&](const std::string& path) {
        const auto target = files.link_target(path);
        return target && parent_path(normal_path(join_path(parent_path(path), *target))) == parent_path(path);
      };
      if (is_alias(parent_path(site)) || (parent_path(site) != root && is_alias(parent_path(parent_path(site)))))
        continue;
      for (const char* record : {"*.dist-info/RECORD", "*.egg-info", "*.egg-link"})
        append(records, files.glob(site, record));
    }
  }
  InstalledPackages packages;
  for (const auto& path : records)
    packages.push_back(InstalledPackage::from_record(path.substr(root.size() + 1), short_hash(record_text(path))));
  return packages;
}

std::set<std::string> files_of(const InstalledPackages& packages, const std::string& root) {
  std::set<std::string> names;
  for (const auto& package : packages) {
    for (auto& name : package.files(root)) names.insert(std::move(name));
  }
  return names;
}

std::string format_packages(const InstalledPackages& packages) {
  Listing listing;
  for (const auto& package : packages) listing[package.record] = package.fingerprint;
  return format_listing(listing);
}

InstalledPackages parse_installed_packages(std::string_view text) {
  InstalledPackages packages;
  for (const auto& [record, fingerprint] : parse_listing(text))
    packages.push_back(InstalledPackage::from_record(record, fingerprint));
  return packages;
}

}  // namespace gpuready
