#pragma once

#include "knowledge/tables.hpp"

namespace gpuready {

struct HeaderLibrary {
  FIELDS;
  Strings FIELD(headers);
  Strings FIELD(link);
  std::string FIELD(call);
};

/// What a kernel takes of a multiprocessor.
struct KernelNeeds {
  int registers = 0;
  int shared = 0;
};

struct Multiprocessor {
  FIELDS;
  ComputeCapability FIELD(capability, Row::Required{});
  int FIELD(warps, Row::Required{});
  int FIELD(blocks, Row::Required{});
  int FIELD(shared, Row::Required{});
  int FIELD(shared_unit, Row::Required{});
  int FIELD(reserved);
  int FIELD_OR(registers, 65536);
  int FIELD_OR(partitions, 4);
  int FIELD_OR(lanes, 128);

  struct Occupancy {
    enum class Limit { none, block_size, registers, shared_memory };
    int blocks = 0;
    double percent = 0;
    Limit limit = Limit::none;
  };

  /// Returns the occupancy for blocks of that many threads, with no dynamic shared memory.
  [[nodiscard]] Occupancy occupancy(KernelNeeds kernel, int threads) const;
};

/// data/build.toml.
struct BuildTable {
  FIELDS;
  explicit BuildTable(const Row& table);

  [[nodiscard]] const Multiprocessor* multiprocessor(ComputeCapability capability) const;

  std::vector<HeaderLibrary> FIELD(libraries, Row::Required{}, Row::Key{"library"});
  std::vector<Multiprocessor> FIELD(multiprocessors, Row::Required{}, Row::Key{"multiprocessor"});
};

}  // namespace gpuready
