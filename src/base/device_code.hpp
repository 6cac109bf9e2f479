#pragma once

#include <compare>

#include "base/field_tags.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace gpuready {

/// A GPU's architecture, numbered as in `sm_86`.
struct ComputeCapability {
  int number = 0;

  /// "8.6", "86" or "sm_86"
  static std::optional<ComputeCapability> parse(std::string_view text);
  [[nodiscard]] int major_part() const { return number / 10; }
  /// "8.6"
  [[nodiscard]] std::string str() const;
  /// "sm_86"
  [[nodiscard]] std::string sm() const;
  auto operator<=>(const ComputeCapability&) const = default;
};

/// What a piece of device code was compiled for.
struct Target {
  enum class Kind { cubin, ptx };
  /// No suffix, `a` or `f`.
  enum class Scope { portable, exact, family };

  Kind kind = Kind::cubin;
  ComputeCapability capability;
  Scope scope = Scope::portable;

  /// "sm_100f" or "compute_90a"
  static std::optional<Target> parse(std::string_view text);
  [[nodiscard]] std::string str() const;
  auto operator<=>(const Target&) const = default;
};

/// The device code in a file, summed up by target.
struct DeviceCode {
  FIELDS;
  struct Entry {
    FIELDS;
    Target FIELD(target);
    /// PTX only: the oldest instruction set version among the pieces.
    std::optional<Version> FIELD(ptx_version);
    int FIELD_OR(count, 1);
  };

  /// Sorted by target.
  std::vector<Entry> FIELD(entries);
  /// The newest toolkit that a cubin names as its maker. Compressed cubins are not opened.
  std::optional<Version> FIELD(toolkit);
  /// The lowest architecture whose cubin is in format 8, which reached older architectures later than new ones.
  std::optional<ComputeCapability> FIELD(lowest_in_format_8);
  /// Holds link-time IR, which a linker has to finish before any GPU can run it.
  bool FIELD(link_time_ir);
  /// Some of it was compiled with -G.
  bool FIELD(debug);

  void add(const Entry& entry);
  void add_toolkit(const Version& version);
  void add_format_8(ComputeCapability capability);
  void merge(const DeviceCode& other);
  [[nodiscard]] bool empty() const { return entries.empty(); }
  [[nodiscard]] Strings names(Target::Kind kind) const;
  /// "sm_75 sm_80 compute_80"
  [[nodiscard]] std::string str() const;
};

}  // namespace gpuready
