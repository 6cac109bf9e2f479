#include "commands/files/outputs.hpp"

#include <array>
#include <random>

#include "base/credentials.hpp"
#include "base/encoding.hpp"
#include "base/format.hpp"
#include "base/path.hpp"
#include "compile/inputs.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_error.hpp"
#include "host/files/file_system.hpp"
#include "host/terminal/streams.hpp"

namespace gpuready {
namespace {

/// Returns where writing to `path` would put the file, also through links that lead nowhere yet.
std::string destination_of(std::string path) {
  const FileSystem files;
  for (int links_left = 40; links_left > 0; --links_left) {
    path = files.in_real_directory(path);
    const auto target = files.link_target(path);
    if (!target) break;
    path = join_path(parent_path(path), *target);
  }
  return path;
}

bool name_one_file(const std::string& one, const std::string& other) {
  if (const auto id = file_id(one)) return id == file_id(other);
  if (FileSystem().status(one).kind != native::Kind::missing) return false;
  return on_windows ? lower(destination_of(one)) == lower(destination_of(other))
                    : destination_of(one) == destination_of(other);
}

/// The stream that a name such as /dev/stdout stands for. The file behind it is written to, never replaced.
std::optional<Stream> stream_named(const std::string& name) {
  if (has(Strings{"/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"}, name)) return Stream::output;
  if (has(Strings{"/dev/stderr", "/dev/fd/2", "/proc/self/fd/2"}, name)) return Stream::error;
  return std::nullopt;
}

std::string draft_beside(const std::string& path) {
  return join_path(parent_path(path), strf(".gpuready-{:08x}.part", std::random_device()()));
}

// A copy is labelled with its size and time. Where the file system holds no labels, as in Windows and under /mnt/c, an
// empty file in the state directory stands for the label.

/// Empty if there is no state directory.
std::string record_of_copy(const Environment& environment, const std::string& path) {
  const std::string name = replace_all(disk::stamp(path), " ", "_") + "_" + short_hash(file_name(path));
  const std::string state = state_directory(environment);
  return state.empty() ? "" : join_path(state, "outputs/" + name);
}

bool is_own_copy(const Environment& environment, const std::string& path) {
  return native::link_status(path).kind == native::Kind::file &&
         (label_of(path) == disk::stamp(path) || file_id(record_of_copy(environment, path)));
}

void mark_as_own_copy(const Environment& environment, const std::string& path, const std::string& earlier_record) try {
  if (file_id(earlier_record)) disk::remove(earlier_record);
  const std::string record = record_of_copy(environment, path);
  if (set_label(path, disk::stamp(path)) || record.empty()) return;
  disk::make_directories(parent_path(record));
  write_file(record, "");
} catch (const Error&) {
  // The copy is whole. Without its mark, the next run asks for another name.
}

bool may_replace(const Environment& environment, const std::string& path, Replace replace) {
  if (replace == Replace::nothing) return false;
  if (replace == Replace::own_copy) return is_own_copy(environment, path);
  // Writing to a device or a pipe loses nothing.
  if (replace == Replace::anything || replace == Replace::after_backup || !file_id(path)) return true;
  const auto start = native::read_start(path, 4096);
  if (!start || start->empty()) return start.has_value();
  if (replace == Replace::own_page)
    return contains(before(*start, "<title>"), R"(<meta name="generator" content="gpuready">)");
  const bool is_code = is_source_name(path) || is_header_name(path) || path.ends_with(".py");
  return !is_code && !contains(decode_text(*start), std::string(1, '\0'));
}

/// Returns why the file at `path` cannot be written, or nothing.
std::optional<Message> why_unwritable(std::string path, Replace replace, MissingDirectory missing) {
  const FileSystem files;
  const native::Kind kind = files.status(path).kind;
  if (kind == native::Kind::loop) return msg::output_link_loop();
  // A program is replaced whatever its mode, as a compiler would.
  if (kind == native::Kind::special || (kind == native::Kind::file && replace != Replace::own_copy)) {
    if (auto reason = why_read_only(path); reason || kind == native::Kind::special) return reason;
  }
  path = destination_of(path);
  while (files.status(parent_path(path)).kind == native::Kind::missing && missing == MissingDirectory::make &&
         path != parent_path(path))
    path = parent_path(path);
  if (has(std::array{native::Kind::missing, native::Kind::file}, files.status(parent_path(path)).kind))
    return msg::output_no_directory(native_path(parent_path(path)));
  // A file is made as a trial, since permissions do not show a read-only mount or of a network share's own rules.
  const std::string trial = draft_beside(path);
  try {
    disk::Output(trial).close();
  } catch (const FileError& error) {
    return error.reason();
  }
  disk::remove(trial);
  return std::nullopt;
}

}  // namespace

void Outputs::add_inputs(const Strings& inputs) { append(inputs_, inputs); }

std::optional<Message> Outputs::objection(const Output& output) const {
  const FileSystem files;
  const std::string& name = output.name;
  if (stream_named(name)) return std::nullopt;
  const std::string path = environment_.absolute(name);
  if (files.is_directory(path) || native::portable_path(name).ends_with('/')) return msg::output_is_directory(name);
  const auto id = file_id(path);
  const auto is_it = [&](const std::string& other) {
    return !other.empty() && name_one_file(path, environment_.absolute(other));
  };
  const Strings read = output.replace == Replace::after_backup ? Strings() : files_read_.paths();
  if (any_of(inputs_, is_it) ||
      (id && (id == file_id(StandardStream::input) || is_it(own_program()) || any_of(read, is_it))))
    return msg::output_is_input(name);
  if (any_of(reserved_, [&](const Output& other) { return &other != &output && is_it(other.name); }) ||
      (id && (id == file_id(StandardStream::output) || id == file_id(StandardStream::error))))
    return msg::output_twice(name);
  if (!files.exists(path) || may_replace(environment_, path, output.replace)) return std::nullopt;
  if (output.replace == Replace::nothing) return msg::output_exists(name);
  if (output.replace == Replace::text) return msg::output_not_a_report(name);
  return msg::output_not_ours(name);
}

bool Outputs::is_free(const std::string& name, Replace replace) const { return !objection({name, replace}); }

void Outputs::reserve(const std::string& name, Replace replace, MissingDirectory directory) {
  if (const auto reason = objection({name, replace})) throw Error(*reason);
  if (const auto reason =
          stream_named(name) ? std::nullopt : why_unwritable(environment_.absolute(name), replace, directory))
    throw Error(msg::output_unwritable({.file = name, .reason = *reason}));
  reserved_.push_back({name, replace, directory});
}

std::string Outputs::prepare(const std::string& name) const {
  const Output* output = first_where(reserved_, [&](const Output& one) { return one.name == name; });
  if (output == nullptr) throw std::logic_error(name + " was not reserved");
  if (const auto reason = objection(*output)) throw Error(*reason);
  std::string path = environment_.absolute(name);
  if (output->directory == MissingDirectory::make) disk::make_directories(parent_path(path));
  return path;
}

void Outputs::write(const std::string& name, std::string_view bytes) const {
  const auto stream = stream_named(name);
  if (!stream) return write_file(prepare(name), bytes);
  if (!write_to(*stream, bytes)) throw Error(msg::output_stream_failed(name));
}

void Outputs::copy(const std::string& from, const std::string& name) const {
  const std::string path = prepare(name);
  if (stream_named(name) || FileSystem().status(path).kind == native::Kind::special)
    throw Error(msg::output_is_device(name));
  const std::string earlier_record = file_id(path) ? record_of_copy(environment_, path) : "";
  const std::string draft = draft_beside(path);
  try {
    disk::copy_file(from, draft);
    // Copying can take long, and another run may have taken the name meanwhile.
    disk::rename(draft, prepare(name));
  } catch (const Error& error) {
    if (file_id(draft)) disk::remove(draft);
    throw Error(map_verbatim(error.message(), [&](const std::string& text) { return replace_all(text, draft, name); }));
  }
  mark_as_own_copy(environment_, path, earlier_record);
}

void Outputs::remove_own_copy(const std::string& name) const {
  const Output* reserved = first_where(reserved_, [&](const Output& one) { return one.name == name; });
  const std::string path = environment_.absolute(name);
  if (is_own_copy(environment_, path) &&
      (reserved != nullptr ? !objection(*reserved) : is_free(name, Replace::own_copy)))
    disk::remove(path);
}

bool names_file(const std::string& output) { return !output.empty() && output != "-" && output != "/dev/stdout"; }

Destination reserve_destination(const Call& call, const std::string& output, const std::string& from) {
  Destination destination{Outputs(call, {from}), names_file(output) ? output : ""};
  if (names_file(output)) destination.outputs.reserve(output, Replace::text);
  return destination;
}

}  // namespace gpuready
