// Links that let cuDNN find a toolkit's libraries with no variable set.
#include "apply/perform.hpp"
#include "base/path.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"

namespace gpuready {

void link_libraries(const Job& job) {
  const FileSystem files;
  for (const char* pattern : {"libcublas*.so.*", "libnvrtc*.so*"}) {
    for (const auto& library : files.glob(job.path(0), pattern)) {
      const std::string link = join_path(job.path(1), file_name(library));
      if (files.exists(link)) continue;
      job.ledger.record({"scratch", link});
      disk::make_link(library, link);
    }
  }
}

}  // namespace gpuready
