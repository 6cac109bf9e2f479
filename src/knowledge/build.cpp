#include "knowledge/build.hpp"

namespace gpuready {
namespace {

int rounded_up(int value, int unit) { return (value + unit - 1) / unit * unit; }

}  // namespace

Multiprocessor::Occupancy Multiprocessor::occupancy(KernelNeeds kernel, int threads) const {
  constexpr int warp = 32;
  constexpr int register_unit = 256;
  constexpr int registers_in_block = 65536;
  const int block_warps = rounded_up(threads, warp) / warp;
  const int warp_registers = rounded_up(std::max(kernel.registers, 1) * warp, register_unit);
  // A launch is checked as if there were four partitions, also on the one GPU that has two.
  const bool starts = warp_registers * rounded_up(block_warps, 4) <= registers_in_block;
  const int by_registers = starts ? registers / partitions / warp_registers * partitions / block_warps : 0;
  const int block_shared = rounded_up(kernel.shared + reserved, shared_unit);
  const int by_shared = block_shared > 0 ? shared * 1024 / block_shared : blocks;
  const int by_size = std::min(blocks, warps / block_warps);
  const int fitting = std::min({by_registers, by_shared, by_size});
  Occupancy result{fitting, 100.0 * fitting * block_warps / warps, Occupancy::Limit::shared_memory};
  if (fitting == by_registers) result.limit = Occupancy::Limit::registers;
  if (fitting == by_size) result.limit = Occupancy::Limit::block_size;
  if (fitting * block_warps == warps) result.limit = Occupancy::Limit::none;
  return result;
}

BuildTable::BuildTable(const Row& table) {
  table.fill(*this);
  for (const auto& row : table.rows("multiprocessor")) {
    for (const char* key : {"warps", "blocks", "shared", "shared_unit", "registers", "partitions", "lanes"}) {
      if (const int value = row.optional_number(key).value_or(1); value <= 0 || value > 1 << 20) row.fail_value(key);
    }
  }
}

const Multiprocessor* BuildTable::multiprocessor(ComputeCapability capability) const {
  return first_where(multiprocessors, [&](const Multiprocessor& row) { return row.capability == capability; });
}

}  // namespace gpuready
