#pragma once

#include <stdexcept>

#include "base/message.hpp"

namespace gpuready {

/// Input that cannot be used, or work that failed. The message names the cause, and its id is the kind of error.
class Error : public std::runtime_error {
 public:
  explicit Error(Message message) : std::runtime_error(message.english()), message_(std::move(message)) {}

  [[nodiscard]] const Message& message() const { return message_; }

 private:
  Message message_;
};

/// Returns an Error's message, or the text of any other exception.
inline Message message_of(const std::exception& error) {
  const auto* own = dynamic_cast<const Error*>(&error);
  return own != nullptr ? own->message() : verbatim(error.what());
}

}  // namespace gpuready
