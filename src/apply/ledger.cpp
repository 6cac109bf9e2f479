#include "apply/ledger.hpp"

#include <set>
#include <utility>

#include "apply/elevated.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "config/node.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/process/attached.hpp"
#include "host/terminal/streams.hpp"
#include "json/json.hpp"

namespace gpuready {
namespace {

constexpr int records_version = 1;
constexpr std::size_t largest_file = 64U << 20U;
constexpr std::string_view bytes_mark = "bytes:";

/// JSON holds UTF-8 only, and a path need not be that.
Json stored(Ledger::Record record) {
  for (auto& field : record) {
    if (is_utf8(field) && !field.starts_with(bytes_mark)) continue;
    for (const char c : std::exchange(field, bytes_mark)) field += strf("{:02x}", static_cast<unsigned char>(c));
  }
  return record;
}

Ledger::Record restored(Strings record) {
  for (auto& field : record) {
    if (!field.starts_with(bytes_mark)) continue;
    const std::string digits = std::exchange(field, "").substr(bytes_mark.size());
    for (std::size_t at = 0; at < digits.size(); at += 2)
      field += static_cast<char>(parse_number(digits.substr(at, 2), 16).value_or('?'));
  }
  return record;
}

}  // namespace

void remove_drafts(const std::string& path) {
  const FileSystem files;
  const std::string real = files.real_path(path).value_or(path);
  for (const auto& name : files.list(parent_path(real), file_name(real) + ".*.part").value_or(Strings())) {
    if (parse_number(before(name.substr(file_name(real).size() + 1), ".part")))
      disk::remove(join_path(parent_path(real), name));
  }
}

std::string own_state(bool administrator) {
  std::string directory = administrator ? administrator_directory() : state_directory();
  if (directory.empty()) throw Error("there is no home folder to keep the journal in: set HOME");
  if (!disk::make_directories(directory).empty()) disk::make_private(directory);
  if (administrator) require_protected(directory);
  if (!is_own_alone(directory))
    throw Error(
        strf("{} belongs to another user, or others may write to it, so its records cannot be trusted. If they are "
             "sound, mend that with chown and chmod go-w",
             directory));
  return directory;
}

std::optional<std::string> read_whole(const std::string& path) {
  const FileSystem files;
  if (files.status(path).kind == native::Kind::missing) return std::nullopt;
  auto bytes = files.is_file(path) ? files.read_bytes(path, largest_file + 1) : std::nullopt;
  if (!bytes) throw Error(strf("cannot read {}", path));
  if (bytes->size() > largest_file) throw Error(strf("{} is larger than the limit of 64 MiB", path));
  return bytes;
}

Ledger::Ledger(bool administrator, const std::string& run, int step) : step_(step) {
  static const Pattern name("^[0-9a-f-]{1,40}$");
  if (!name.in(run)) throw Error(strf("\"{}\" is not the name of a run", run));
  directory_ = strf("{}/records/{}", own_state(administrator), run);
  const auto text = read_whole(file(".json"));
  if (!text) return;
  const Node top = json_or_absent(*text);
  if (leading_number(top["gpuready_records"].value) != records_version)
    throw Error(strf("{} is damaged, or from a newer gpuready", file(".json")));
  for (const auto& record : top["records"].items) records_.push_back(restored(record.texts()));
}

std::string Ledger::file(const std::string& suffix) const { return strf("{}/{}{}", directory_, step_, suffix); }

void Ledger::save() const {
  disk::make_directories(directory_);
  write_file(file(".json"),
             Json::object({{"gpuready_records", records_version}, {"records", Json::array(records_, stored)}}).str());
}

std::size_t Ledger::record(Record record) {
  records_.push_back(std::move(record));
  save();
  return records_.size() - 1;
}

void Ledger::replace(std::size_t index, Record record) {
  records_.at(index) = std::move(record);
  save();
}

std::string Ledger::name() const { return strf("{}-{}", file_name(directory_), step_); }

void Ledger::pop() {
  records_.pop_back();
  records_.empty() ? static_cast<void>(disk::remove(file(".json"))) : save();
  for (const auto& path : FileSystem().glob(directory_, strf("{}-{}.*", step_, records_.size())))
    disk::remove_tree(path);
  if (records_.empty()) disk::remove(directory_);
}

void Ledger::attach(std::size_t index, const std::string& name, const std::string& bytes) const {
  disk::make_directories(directory_);
  write_file(file(strf("-{}.{}", index, name)), bytes);
}

std::optional<std::string> Ledger::attached(std::size_t index, const std::string& name) const {
  return read_whole(file(strf("-{}.{}", index, name)));
}

std::string Ledger::attached_directory(std::size_t index, const std::string& name) const {
  std::string directory = file(strf("-{}.{}", index, name));
  disk::make_directories(directory);
  return directory;
}

std::string Ledger::save_copy(const std::string& path, const std::string& bytes) const {
  std::string copy = strf("{}/originals/{}-{}", parent_path(parent_path(directory_)), name(), file_name(path));
  disk::make_directories(parent_path(copy));
  write_file(copy, bytes);
  return copy;
}

void Ledger::make_directories(const std::string& path) {
  if (FileSystem().exists(path)) return;
  if (path != parent_path(path)) make_directories(parent_path(path));
  record({"folder", path});
  disk::make_directories(path);
}

std::size_t Ledger::keep_original(const std::string& kind, const std::string& path) {
  make_directories(parent_path(path));
  const auto original = read_whole(path);
  if (original) attach(records_.size(), "before", *original);
  return record({kind, path, original ? "changed" : "made"});
}

void Ledger::edit(const std::string& path, const std::function<std::string(const std::string&)>& change,
                  const std::string& kind) {
  remove_drafts(path);
  const std::string original = read_whole(path).value_or("");
  const std::string changed = change(original);
  if (changed == original) return;
  attach(keep_original(kind, path), "after", changed);
  write_file(path, changed);
  if (read_whole(path) != changed) throw Error(strf("{} does not hold what was written to it", path));
}

void Ledger::watch(const std::string& path, const std::function<void()>& change) {
  const std::size_t index = keep_original("whole", path);
  change();
  const auto changed = read_whole(path);
  if (!changed) throw Error(path + " was not written");
  attach(index, "after", *changed);
}

void Ledger::rename(const std::string& from, const std::string& to) {
  if (!FileSystem().exists(from)) return;
  if (FileSystem().exists(to)) throw Error(strf("{} is in the way: move it elsewhere", to));
  record({"rename", from, to});
  disk::rename(from, to);
}

void Ledger::list_tree(std::size_t index, const std::string& directory, const Strings& but_for) const {
  const std::set<std::string> left_out(but_for.begin(), but_for.end());
  std::string listing;
  for (const auto& name : disk::walk(directory))
    listing += left_out.contains(name) ? "" : strf("{}\t{}\n", name, disk::stamp(join_path(directory, name)));
  attach(index, "list", listing);
}

}  // namespace gpuready
