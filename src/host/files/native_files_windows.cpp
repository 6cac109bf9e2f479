#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "host/files/native_files.hpp"
#include "host/windows/api_windows.hpp"

namespace gpuready::native {
namespace {

class File final : public ScratchFile {
 public:
  explicit File(HANDLE handle) : file_(handle) {
    LARGE_INTEGER size{};
    if (!file_ || GetFileSizeEx(file_.get(), &size) == 0) throw Error(last_error());
    size_ = size.QuadPart;
  }

  [[nodiscard]] std::uint64_t size() const override { return size_; }

  void append(std::string_view bytes) override {
    OVERLAPPED place = at(size_);
    DWORD written = 0;
    if (WriteFile(file_.get(), bytes.data(), bytes.size(), &written, &place) == 0 || written != bytes.size()) {
      throw Error("cannot write a temporary file (set TMP to move it): " + last_error());
    }
    size_ += written;
  }

 private:
  static OVERLAPPED at(std::uint64_t offset) {
    OVERLAPPED place{};
    place.Offset = static_cast<DWORD>(offset);
    place.OffsetHigh = static_cast<DWORD>(offset >> 32U);
    return place;
  }

  void fill(std::uint64_t offset, char* out, std::size_t count) const override {
    if (count == 0) return;
    OVERLAPPED place = at(offset);
    DWORD got = 0;
    if (ReadFile(file_.get(), out, count, &got, &place) == 0) throw Error(last_error());
    if (got != count) throw Error("the file shrank while it was read");
  }

  Handle file_;
  std::uint64_t size_ = 0;
};

}  // namespace

// Windows follows its own links and junctions, so none is ever reported.
Status status(const std::string& path, bool /*follow_links*/) {
  WIN32_FILE_ATTRIBUTE_DATA info{};
  if (GetFileAttributesExW(long_path(path).c_str(), GetFileExInfoStandard, &info) == 0) {
    return {GetLastError() == ERROR_ACCESS_DENIED ? Kind::denied : Kind::missing};
  }
  if ((info.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) return {Kind::directory};
  return {Kind::file, std::uint64_t{info.nFileSizeHigh} << 32U | info.nFileSizeLow, true};
}

std::optional<std::string> link_target(const std::string& /*path*/) { return std::nullopt; }

std::optional<Strings> list(const std::string& directory) {
  WIN32_FIND_DATAW entry{};
  HANDLE search = FindFirstFileW(long_path(directory + "/*").c_str(), &entry);
  if (search == INVALID_HANDLE_VALUE) return std::nullopt;
  Strings names;
  do {
    std::string name = narrow(static_cast<const wchar_t*>(entry.cFileName));
    if (name != "." && name != "..") names.push_back(std::move(name));
  } while (FindNextFileW(search, &entry) != 0);
  FindClose(search);
  return names;
}

std::unique_ptr<ByteSource> open(const std::string& path) {
  return std::make_unique<File>(CreateFileW(long_path(path).c_str(), GENERIC_READ,
                                            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                            OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr));
}

std::optional<std::string> read_start(const std::string& path, std::size_t limit) {
  try {
    return open(path)->read_some(0, limit);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string current_directory() {
  std::wstring directory(GetCurrentDirectoryW(0, nullptr), L'\0');
  directory.resize(GetCurrentDirectoryW(directory.size(), directory.data()));
  return portable_path(narrow(directory));
}

std::string portable_path(std::string_view typed) { return replace_all(typed, "\\", "/"); }

std::unique_ptr<ScratchFile> ScratchFile::create() {
  std::array<wchar_t, MAX_PATH + 1> directory{};
  std::array<wchar_t, MAX_PATH + 1> name{};
  if (GetTempPathW(directory.size(), directory.data()) == 0 ||
      GetTempFileNameW(directory.data(), L"gpu", 0, name.data()) == 0) {
    throw Error("cannot create a temporary file: " + last_error());
  }
  return std::make_unique<File>(CreateFileW(name.data(), GENERIC_READ | GENERIC_WRITE, 0, nullptr, CREATE_ALWAYS,
                                            FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, nullptr));
}

}  // namespace gpuready::native
