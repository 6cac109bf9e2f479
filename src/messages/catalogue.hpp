#pragma once

#include <map>

#include "base/message.hpp"

namespace gpuready {

/// The wording of messages in one language. A message that it lacks is worded in English.
class Catalogue {
 public:
  /// English.
  Catalogue() = default;
  /// Reads a gettext PO file, skipping fuzzy entries. Throws Error with the line of a fault.
  explicit Catalogue(std::string_view po);

  [[nodiscard]] std::string word(const Message& message) const;

 private:
  /// By id and English pattern, so a stored message whose English has changed since keeps its stored wording.
  std::map<std::pair<std::string, std::string>, std::string> patterns_;
};

}  // namespace gpuready
