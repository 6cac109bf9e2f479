#include "base/error.hpp"
#include "binary/archive.hpp"
#include "msg/binary.hpp"

namespace gpuready {

void for_each_tar_entry(const std::string& /*path*/, const ArchiveVisitor& /*visit*/) { throw Error(msg::not_zip()); }

void read_xz(const std::string& /*path*/, const ArchiveVisitor& /*visit*/) { throw Error(msg::no_xz_in_windows()); }

std::string pack_tar_gz(const PackedFiles& /*files*/) { throw Error(msg::zip_only_in_windows()); }

}  // namespace gpuready
