#include <dlfcn.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <filesystem>

#include "base/error.hpp"
#include "base/list.hpp"
#include "host/files/descriptor_linux.hpp"
#include "host/system.hpp"

namespace gpuready {

Strings program_arguments(int count, char** values) {
  return count < 1 ? Strings() : Strings(values + 1, values + count);
}

Environment Environment::of_process() {
  Strings entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  std::error_code gone;
  const std::string directory = std::filesystem::current_path(gone);
  // Of two with one name, getenv() finds the first.
  return Environment({}, gone ? "/" : directory).with(reversed(std::move(entries)));
}

std::string own_program() { return "/proc/self/exe"; }

Strings processor_levels() {
  Strings levels;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) levels.emplace_back("x86-64-v4");
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) levels.emplace_back("x86-64-v3");
  if (__builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt")) levels.emplace_back("x86-64-v2");
#endif
  return levels;
}

std::optional<std::string> kernel_ring_buffer() {
  const native::Descriptor log(open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (!log) return std::nullopt;
  constexpr int most_records = 100'000;
  std::string text;
  std::array<char, 8192> record{};
  for (int i = 0; i < most_records; ++i) {
    const auto got = read(log.get(), record.data(), record.size());
    if (got < 0 && errno == EPIPE) continue;  // overwritten while we read
    if (got <= 0) break;
    text.append(before(after({record.data(), static_cast<std::size_t>(got)}, ";"), "\n")).push_back('\n');
  }
  if (text.empty()) return std::nullopt;
  return text;
}

DeviceAccess device_access(const std::string& path) {
  struct stat info {};
  if (access(native::c_path(path), R_OK | W_OK) == 0 || errno != EACCES || stat(native::c_path(path), &info) != 0)
    return {};
  group entry{};
  group* found = nullptr;
  std::array<char, 16384> buffer{};
  if ((info.st_mode & S_IWGRP) != 0 && info.st_gid != 0) {
    getgrgid_r(info.st_gid, &entry, buffer.data(), buffer.size(), &found);
  }
  return {false, found == nullptr ? "" : found->gr_name};
}

bool is_administrator() { return geteuid() == 0; }

std::optional<int> user_id() { return static_cast<int>(geteuid()); }

Terminal terminal_of(const Environment& environment, Stream stream) {
  if (isatty(stream == Stream::output ? STDOUT_FILENO : STDERR_FILENO) == 0) return {};
  if (environment.get("TERM") == "dumb") return {};
  std::string locale;
  for (const char* name : {"LANG", "LC_CTYPE", "LC_ALL"}) locale = environment.filled(name).value_or(locale);
  return {!environment.filled("NO_COLOR"), contains(replace_all(lower(locale), "-", ""), "utf8")};
}

bool write_to(Stream stream, std::string_view text) {
  std::FILE* file = stream == Stream::output ? stdout : stderr;
  return std::fwrite(text.data(), 1, text.size(), file) == text.size() && std::fflush(file) == 0;
}

void pass_through(Stream stream, std::string_view bytes) { write_to(stream, bytes); }

SharedLibrary::SharedLibrary(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw Error(verbatim(dlerror()));
}

void* SharedLibrary::address(const char* name) const { return dlsym(handle_, name); }

}  // namespace gpuready
