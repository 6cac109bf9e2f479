#pragma once

// What the kernels and the code that launches them must agree on.
namespace shapes {

/// In every block.
constexpr int threads = 256;
/// The side of the square of a product that one block computes.
constexpr int tile = 64;
/// Keeps the pull of two close bodies finite.
constexpr float softening = 0.01F;

/// Aligned, so that a thread reads one in a single access.
struct alignas(16) Body {
  float x, y, z, mass;
};

/// Differs in every word, so that a fault in addressing shows too. An odd seed inverts each bit of the even one below.
constexpr unsigned pattern(unsigned index, unsigned seed) { return (index * 2654435761U + seed / 2) ^ (0U - seed % 2); }

}  // namespace shapes
