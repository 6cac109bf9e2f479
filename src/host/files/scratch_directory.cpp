#include "host/files/scratch_directory.hpp"

#include <filesystem>
#include <random>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "host/files/native_files.hpp"
#include "host/terminal/streams.hpp"
#include "msg/host.hpp"

namespace gpuready {

namespace files = std::filesystem;

ScratchDirectory::ScratchDirectory(const Environment& environment) {
  std::error_code error;
  std::random_device random;
  for (const auto& variable : on_windows ? Strings{"TMP", "TEMP", "PUBLIC"} : Strings{"TMPDIR"}) {
    const std::string parent = native::portable_path(environment.filled(variable).value_or(on_windows ? "" : "/tmp"));
    if (parent.empty() || (on_windows && !is_ascii(parent))) continue;
    path_ = join_path(environment.absolute(parent), strf("gpuready-{:08x}{:08x}", random(), random()));
    if (!files::create_directory(path_, error)) continue;
    files::permissions(path_, files::perms::owner_all, error);
    // With a generous umask, someone may have been quicker than that.
    if (files::is_empty(path_, error)) return;
  }
  const Message reason = error ? verbatim(error.message()) : msg::no_ascii_scratch();
  throw Error(msg::cannot_make_scratch({.reason = reason, .variable = on_windows ? "TMP" : "TMPDIR"}));
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  files::remove_all(path_, ignored);
}

std::string ScratchDirectory::write(const std::string& name, std::string_view bytes) const {
  std::string path = join_path(path_, name);
  write_file(path, bytes);
  return path;
}

}  // namespace gpuready
