#include <array>

#include "host/files/file_identity.hpp"
#include "host/windows/api_windows.hpp"

namespace gpuready {
namespace {

std::optional<FileId> id_of_handle(HANDLE file) {
  BY_HANDLE_FILE_INFORMATION info{};
  if (GetFileType(file) != FILE_TYPE_DISK || GetFileInformationByHandle(file, &info) == 0) return std::nullopt;
  return FileId{info.dwVolumeSerialNumber, std::uint64_t{info.nFileIndexHigh} << 32U | info.nFileIndexLow};
}

HANDLE open_existing(const std::string& path, DWORD access) {
  return CreateFileW(native::long_path(path).c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                     nullptr, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
}

}  // namespace

std::optional<FileId> file_id(const std::string& path) {
  const native::Handle file(open_existing(path, 0));
  return file ? id_of_handle(file.get()) : std::nullopt;
}

std::optional<FileId> file_id(StandardStream stream) {
  constexpr std::array handles{STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
  return id_of_handle(GetStdHandle(handles.at(static_cast<std::size_t>(stream))));
}

std::optional<std::string> why_read_only(const std::string& path) {
  const native::Handle file(open_existing(path, GENERIC_WRITE));
  return file ? std::nullopt : std::optional(native::last_error());
}

bool set_label(const std::string& /*path*/, const std::string& /*text*/) { return false; }

std::string label_of(const std::string& /*path*/) { return ""; }

}  // namespace gpuready
