#include "host/windows/api_windows.hpp"

#include <aclapi.h>
#include <sddl.h>

#include <array>
#include <memory>

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/windows/protection.hpp"

namespace gpuready {
namespace {

using LocalMemory = std::unique_ptr<void, decltype(&LocalFree)>;

constexpr ACCESS_MASK rights_to_take_over = WRITE_DAC | WRITE_OWNER | GENERIC_ALL | FILE_DELETE_CHILD;
constexpr ACCESS_MASK rights_to_write = FILE_WRITE_DATA | FILE_APPEND_DATA | GENERIC_WRITE;

std::string sid_text(PSID sid) {
  wchar_t* text = nullptr;
  if (sid == nullptr || ConvertSidToStringSidW(sid, &text) == 0) return "an unknown account";
  const LocalMemory memory(text, LocalFree);
  return native::narrow(text);
}

/// SYSTEM, Administrators, TrustedInstaller, the two that stand for an object's owner, and the account that runs this.
Strings trusted_accounts() {
  Strings accounts{"S-1-5-18", "S-1-5-32-544", "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464",
                   "S-1-3-0", "S-1-3-4"};
  HANDLE opened = nullptr;
  if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened) == 0) return accounts;
  const native::Handle token(opened);
  struct {
    TOKEN_USER user;
    std::array<char, SECURITY_MAX_SID_SIZE> sid;
  } answer{};
  DWORD size = 0;
  if (GetTokenInformation(token.get(), TokenUser, &answer, sizeof answer, &size) != 0)
    accounts.push_back(sid_text(answer.user.User.Sid));
  return accounts;
}

/// `ignored_flags` marks the entries of the access list that do not count.
std::string why_open(const std::string& path, ACCESS_MASK rights, BYTE ignored_flags) {
  static const Strings trusted = trusted_accounts();
  const bool root = path.ends_with(":/");
  const native::Handle file(CreateFileW((root ? native::widen(to_windows_path(path)) : native::long_path(path)).c_str(),
                                        READ_CONTROL | FILE_READ_ATTRIBUTES,
                                        FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr, OPEN_EXISTING,
                                        FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT, nullptr));
  if (!file && (GetLastError() == ERROR_FILE_NOT_FOUND || GetLastError() == ERROR_PATH_NOT_FOUND)) return "";
  PSID owner = nullptr;
  ACL* list = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  if (!file || GetSecurityInfo(file.get(), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                               &owner, nullptr, &list, nullptr, &descriptor) != ERROR_SUCCESS)
    return "has permissions that cannot be read";
  const LocalMemory memory(descriptor, LocalFree);
  if (!root && (GetFileAttributesW(native::long_path(path).c_str()) & FILE_ATTRIBUTE_REPARSE_POINT) != 0)
    return "is a link or a junction";
  if (!has(trusted, sid_text(owner))) return "belongs to " + sid_text(owner);
  if (list == nullptr) return "can be changed by everyone";
  for (DWORD index = 0; index < list->AceCount; ++index) {
    void* found = nullptr;
    if (GetAce(list, index, &found) == 0) return "has permissions that cannot be read";
    auto* entry = static_cast<ACCESS_ALLOWED_ACE*>(found);
    const BYTE type = entry->Header.AceType;
    const bool allows = type == ACCESS_ALLOWED_ACE_TYPE || type == ACCESS_ALLOWED_CALLBACK_ACE_TYPE;
    // A drive's root cannot be deleted.
    if (!allows || (entry->Header.AceFlags & ignored_flags) != 0 || (entry->Mask & (rights | (root ? 0 : DELETE))) == 0)
      continue;
    if (const std::string account = sid_text(&entry->SidStart); !has(trusted, account))
      return "can be changed by " + account;
  }
  return "";
}

}  // namespace

// Anyone may add a directory to C:\, and what its list hands down does not reach Program Files. So of a parent it is
// asked only whether its child could be replaced.
std::string why_unprotected(const std::string& path) {
  const Strings parts = words(path, "/\\");
  std::string directory;
  for (const auto& part : parts) {
    directory = directory.empty() ? part + "/" : join_path(directory, part);
    const std::string reason = &part == &parts.back() ? why_open(directory, rights_to_take_over | rights_to_write, 0)
                                                      : why_open(directory, rights_to_take_over, INHERIT_ONLY_ACE);
    if (!reason.empty()) return strf("{} {}", to_windows_path(directory), reason);
  }
  return "";
}

std::string true_windows_directory() {
  std::wstring directory(MAX_PATH, L'\0');
  directory.resize(GetSystemWindowsDirectoryW(directory.data(), directory.size()));
  return from_windows_path(native::narrow(directory));
}

}  // namespace gpuready
