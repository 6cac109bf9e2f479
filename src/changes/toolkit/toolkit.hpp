#pragma once

#include "changes/kind.hpp"

// NVIDIA's redistributable archives.
namespace gpuready::change {

struct UnpackArchives {
  CHANGE("unpack-archives", user, download, "");
  enum class Product { toolkit, cudnn, profiler };
  friend SPELLINGS(Product, "toolkit", "cudnn", "profiler");
  Product FIELD(product);
  std::string FIELD(version, Matching{accepted::version});
  std::string FIELD(cuda, Matching{accepted::version});
  std::string FIELD(directory, Matching{accepted::operand});
  /// A URL; empty for NVIDIA's server.
  std::string FIELD(mirror, Matching{accepted::text});
  /// Whether the checksums come from the mirror too.
  bool FIELD(trust_mirror, Flag{"vendor", "mirror"});
};
/// Makes the links that let cuDNN find a toolkit's libraries with no variable set.
struct LinkLibraries {
  CHANGE("link-libraries", user, edit, "");
  std::string FIELD(toolkit_libraries, Matching{accepted::operand});
  std::string FIELD(cudnn_libraries, Matching{accepted::operand});
};

using ToolkitChanges = Kinds<UnpackArchives, LinkLibraries>;

}  // namespace gpuready::change
