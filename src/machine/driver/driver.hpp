#pragma once

#include "base/loaded_library.hpp"
#include "machine/driver/kernel.hpp"

namespace gpuready {

/// A copy of libcuda or of NVML.
struct DriverLibrary {
  FIELDS;
  /// Links resolved.
  std::string FIELD(path);
  /// The path at which the loader finds it.
  std::string FIELD(loaded_as);
  FoundBy FIELD_OR(found_by, FoundBy::nothing);
  std::optional<Version> FIELD(version);
  enum class Kind { driver, stub, compat, wsl, damaged };
  friend SPELLINGS(Kind, "driver", "stub", "compat", "wsl", "damaged");
  Kind FIELD_OR(kind, Kind::driver);
  /// Why it cannot be loaded; empty if it can.
  Message FIELD(damage);
};

/// What came of starting CUDA or NVML in a child process.
struct DriverCall {
  FIELDS;
  enum class End { returned, not_loaded, crashed, timed_out };
  friend SPELLINGS(End, "returned", "not_loaded", "crashed", "timed_out");
  End FIELD_OR(end, End::returned);
  int FIELD(code);
  /// The name of the code, or the reason for any other end.
  Message FIELD(detail);

  [[nodiscard]] bool succeeded() const { return end == End::returned && code == 0; }
  [[nodiscard]] bool broke() const { return end == End::crashed || end == End::timed_out; }
  [[nodiscard]] bool returned(int value) const { return end == End::returned && code == value; }
};

struct Driver {
  FIELDS;
  /// Set by --driver VERSION. Nothing else is then known.
  std::optional<Version> FIELD(assumed);
  /// Set by --driver none.
  bool FIELD(assumed_absent);
  /// Empty where the kernel cannot be seen, as in an unpacked image, or has no part in it, as under WSL.
  std::optional<Kernel> FIELD(
      kernel,
      UnknownIfNull{"driver.module* driver.flavour driver.nouveau driver.dkms.* driver.fabric* secure-boot* xid.*"});
  /// The copies that the loader picks; empty if it finds none.
  std::optional<DriverLibrary> FIELD(cuda);
  std::optional<DriverLibrary> FIELD(nvml);
  /// Every copy of libcuda in the usual places.
  std::vector<DriverLibrary> FIELD(copies);
  /// From the live check, or under WSL from the Windows driver's files.
  std::optional<Version> FIELD(reported_version);
  std::optional<Version> FIELD(reported_cuda);
  /// Empty if there was no live check.
  std::optional<DriverCall> FIELD(cuda_call);
  std::optional<DriverCall> FIELD(nvml_call);

  /// The version that decides which GPUs work.
  [[nodiscard]] std::optional<Version> version() const;
  [[nodiscard]] bool proven() const { return cuda_call && cuda_call->succeeded(); }
};

}  // namespace gpuready
