#pragma once

#include <array>

#include "knowledge/knowledge.hpp"
#include "machine/transcript.hpp"
#include "transcript/garbled_text.hpp"
#include "transcript/line_reader.hpp"
#include "transcript/matcher.hpp"

namespace gpuready {

/// Reads a log of any size in constant memory. Symptoms are found everywhere in it, and facts near its two ends.
class Scanner {
 public:
  static constexpr std::size_t kept_for_facts = 1U << 20U;

  /// `knowledge` must outlive it.
  explicit Scanner(const Knowledge& knowledge);
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;

  /// A program's two output streams are fed as channels 0 and 1, so that their half-written lines do not mix.
  void feed(std::string_view bytes, std::size_t channel = 0);
  Transcript finish();

  /// Whether what was read so far starts like a file that is not text.
  [[nodiscard]] bool looks_binary() const;
  [[nodiscard]] bool is_blank() const { return head_.empty(); }

 private:
  Scanner(const Knowledge& knowledge, const Strings& patterns);
  void take_piece(std::string_view piece, bool ends_line);
  void take_line(std::string_view line);

  const Knowledge& knowledge_;
  GarbledText garbled_;
  Matcher matcher_;
  std::array<LineReader, 2> readers_;
  std::uint64_t line_number_ = 1;
  std::string without_zeros_;
  std::string unescaped_;
  std::string head_;
  std::string tail_;
  std::size_t bytes_sampled_ = 0;
  std::size_t controls_sampled_ = 0;
  bool only_zeros_ = false;
  bool is_pdf_ = false;
};

}  // namespace gpuready
