#include "commands/profiling/kept_recording.hpp"

#include "base/format.hpp"
#include "base/path.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "profile/record/record.hpp"

namespace gpuready {

KeptRecording::KeptRecording(const Call& call, Outputs& outputs, const std::string& typed)
    : call_(call), outputs_(outputs), name_(recording_name(native::portable_path(typed))), typed_(!name_.empty()) {
  if (name_.ends_with('/')) throw Error(msg::recording_is_directory(typed));
}

std::string KeptRecording::unused_name() const {
  const FileSystem files;
  for (int number = 1;; ++number) {
    std::string name = strf("profile-{}", number);
    const auto is_free = [&](const std::string& ending) { return outputs_.is_free(name + ending, Replace::nothing); };
    if (files.glob(call_.environment.directory(), name + ".*").empty() && all_of(endings_, is_free)) return name;
  }
}

void KeptRecording::reserve_files(Outputs& outputs, const std::string& name) const {
  for (const auto& ending : endings_) outputs.reserve(name + ending, typed_ ? Replace::own_copy : Replace::nothing);
}

void KeptRecording::reserve(const Profiler* timeline, const Profiler* counters) {
  if (timeline != nullptr) append(endings_, recording_endings(*timeline, Recorded::timeline));
  if (counters != nullptr) append(endings_, recording_endings(*counters, Recorded::counters));
  if (typed_) return reserve_files(outputs_, name_);
  Outputs trial = outputs_;
  try {
    reserve_files(trial, unused_name());
  } catch (const Error& error) {
    throw Error(msg::recording_no_place(error.message()));
  }
}

std::string KeptRecording::keep_one(const std::string& file, const std::string& ending) {
  const bool first = !std::exchange(started_, true);
  if (first && !typed_) {
    name_ = unused_name();
    reserve_files(outputs_, name_);
  }
  if (misplaced_) throw Error(msg::recording_stays_together());
  outputs_.copy(file, name_ + ending);
  // What an earlier run left under this name would pass for a part of this recording.
  for (const char* other : {".sqlite", ".nsys-rep", ".qdrep", ".nvvp", ".counters.csv", ".ncu-rep"}) {
    if (first && other != ending) outputs_.remove_own_copy(name_ + other);
  }
  return name_ + ending;
}

Strings KeptRecording::keep(const Strings& files, const std::string& base) {
  Strings kept;
  for (const auto& file : files) {
    try {
      kept.push_back(keep_one(file, file.substr(base.size())));
    } catch (const Error& error) {
      const std::string directory = parent_path(base) + "-recording";
      disk::make_directories(directory);
      disk::make_private(directory);
      kept.push_back(join_path(directory, file_name(file)));
      disk::copy_file(file, kept.back());
      if (!std::exchange(misplaced_, true))
        call_.front.warn(
            msg::recording_kept_elsewhere({.directory = native_path(directory), .reason = error.message()}));
    }
  }
  return kept;
}

}  // namespace gpuready
