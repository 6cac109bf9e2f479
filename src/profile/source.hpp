#pragma once

#include "base/error.hpp"
#include "host/files/scratch_directory.hpp"
#include "knowledge/knowledge.hpp"
#include "machine/machine.hpp"
#include "profile/recording.hpp"

namespace gpuready {

/// A report that only NVIDIA's tool can read, and that the installed one cannot.
struct ReportTooNew : Error {
  using Error::Error;
};

/// A profile of any format, recognised by its content. It can be read many times, and is never changed.
class ProfileSource {
 public:
  /// Finds the profilers. It is called only for a file that needs one.
  using FindTools = std::function<std::vector<Profiler>()>;

  /// "-" is standard input. This and read() throw an Error that names the file and its fault.
  ProfileSource(const Environment& environment, const Knowledge& knowledge, const std::string& typed,
                const FindTools& find_tools);

  /// The path as it was typed, or the words for standard input.
  [[nodiscard]] const Message& name() const { return name_; }
  [[nodiscard]] Recording read(const Listener& listener) const;

 private:
  void unpack(const Environment& environment);
  void convert_if_needed(const Environment& environment, const FindTools& find_tools);
  [[nodiscard]] std::string scratch_file(const Environment& environment, const std::string& name);

  const Knowledge& knowledge_;
  Message name_;
  /// The file itself, or what has been made of it in `scratch_`.
  std::string path_;
  std::shared_ptr<ScratchDirectory> scratch_;
};

/// Has that Nsight Compute write a report as CSV. Returns its error, or nothing on success.
std::optional<Message> import_counters(const Environment& environment, const Profiler& ncu, const std::string& report,
                                       const std::string& csv);

}  // namespace gpuready
