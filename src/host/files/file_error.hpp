#pragma once

#include "base/error.hpp"

namespace gpuready {

/// A failure to read or change a file. Its message names the path and the reason.
class FileError : public Error {
 public:
  FileError(Message message, Message reason) : Error(std::move(message)), reason_(std::move(reason)) {}
  /// `describe` is a message with {path} and {reason}, such as msg::cannot_write.
  template <typename Arguments>
  FileError(Message (*describe)(const Arguments&), const std::string& path, const Message& reason)
      : FileError(describe({.path = path, .reason = reason}), reason) {}
  /// The reason alone, for a caller that names the file in its own way.
  [[nodiscard]] const Message& reason() const { return reason_; }

 private:
  Message reason_;
};

}  // namespace gpuready
