#pragma once

#include "base/error.hpp"
#include "host/files/scratch_directory.hpp"
#include "knowledge/knowledge.hpp"
#include "machine/machine.hpp"
#include "profile/recording.hpp"

namespace gpuready {

/// A report that only NVIDIA's tool can read, and that the installed one cannot.
class ReportTooNew : public Error {
 public:
  using Error::Error;
};

/// A profile of any format, known by its content. It can be read many times, and is never changed.
class ProfileSource {
 public:
  /// Finds the profilers. It is called only for a file that needs one.
  using FindTools = std::function<std::vector<Profiler>()>;

  /// "-" is standard input. This and read() throw an Error that names the file and its fault.
  ProfileSource(const Knowledge& knowledge, const std::string& typed, const FindTools& find_tools);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Recording read(const Listener& listener) const;

 private:
  void unwrap();
  void prepare(const FindTools& find_tools);
  [[nodiscard]] std::string scratch_file(const std::string& name);
  [[nodiscard]] Recording read_content(const Listener& listener) const;

  const Knowledge& knowledge_;
  std::string name_;
  /// The file itself, or what has been made of it in `scratch_`.
  std::string path_;
  std::shared_ptr<ScratchDirectory> scratch_;
};

/// Has that Nsight Compute write a report as CSV. Returns its complaint, or nothing if it has none.
std::optional<std::string> import_counters(const Profiler& ncu, const std::string& report, const std::string& csv);

}  // namespace gpuready
