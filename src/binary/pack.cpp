#include "binary/pack.hpp"

#include <zip.h>

#include "base/error.hpp"
#include "base/path.hpp"
#include "host/files/file_system.hpp"
#include "host/files/scratch_directory.hpp"

namespace gpuready {

std::string pack_zip(const PackedFiles& files) {
  const ScratchDirectory directory;
  const std::string path = join_path(directory.path(), "packed.zip");
  zipFile zip = zipOpen(path.c_str(), APPEND_STATUS_CREATE);
  bool written = zip != nullptr;
  const zip_fileinfo undated{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  for (const auto& [name, bytes] : files) {
    written = written &&
              zipOpenNewFileInZip(zip, name.c_str(), &undated, nullptr, 0, nullptr, 0, nullptr, Z_DEFLATED,
                                  Z_DEFAULT_COMPRESSION) == ZIP_OK &&
              zipWriteInFileInZip(zip, bytes.data(), bytes.size()) == ZIP_OK && zipCloseFileInZip(zip) == ZIP_OK;
  }
  if (zipClose(zip, nullptr) != ZIP_OK || !written) throw Error("cannot write an archive in " + directory.path());
  const auto packed = FileSystem().open(path);
  return packed->read_some(0, packed->size());
}

}  // namespace gpuready
