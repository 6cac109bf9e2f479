// Hugging Face's hub, with the variables that its own library reads.
#include "base/format.hpp"
#include "base/path.hpp"
#include "host/files/directories.hpp"
#include "host/files/file_system.hpp"
#include "host/files/scratch_directory.hpp"
#include "host/process/curl.hpp"
#include "model/model.hpp"
#include "msg/model.hpp"

namespace gpuready {
namespace {

std::string percent_encoded(std::string_view path) {
  std::string encoded;
  for (const char c : path) {
    const bool plain = is_letter(c) || is_digit(c) || contains("/._-", {&c, 1});
    encoded += plain ? std::string(1, c) : strf("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::string hub_token(const Environment& environment) {
  if (const auto token = environment.filled("HF_TOKEN")) return std::string(trim(*token));
  const std::string path = environment.filled("HF_TOKEN_PATH").value_or(join_path(hub_home(environment), "token"));
  return std::string(trim(FileSystem(environment).read_text(path).value_or("")));
}

/// Returns at most `most` bytes. A server that would send more, because it ignores a range, is not listened to.
std::string fetch_from_hub(const Environment& environment, const std::string& url, std::uint64_t most,
                           Strings options) {
  const ScratchDirectory directory(environment);
  const std::string path = join_path(directory.path(), "download");
  append(options, {"--silent", "--show-error", "--max-time", "600", "--max-filesize", std::to_string(most)});
  // In a file, since other users can read a command line. curl passes it on to no other host.
  if (const std::string token = hub_token(environment); !token.empty())
    append(options, {"--header", "@" + directory.write("header", "Authorization: Bearer " + token)});
  const ProcessResult result = run_process(environment, curl(url, path, options), {});
  constexpr int too_large = 63;
  const int status = http_error(result).value_or(0);
  if (result.not_found) throw Error(msg::hub_needs_curl());
  if (result.status == too_large) throw Error(msg::hub_sends_too_much());
  if (status == 401 || status == 403 || status == 404) throw Error(msg::hub_refuses(status));
  if (!result.succeeded()) throw Error(curl_failure(result));
  return FileSystem().read_bytes(path, most).value_or("");
}

/// A file on the hub, of which a growing start is fetched: that is where both formats have their header.
class HubFile final : public ByteSource {
 public:
  HubFile(Environment environment, std::string url, std::uint64_t size)
      : environment_(std::move(environment)), url_(std::move(url)), size_(size) {}

  [[nodiscard]] std::uint64_t size() const override { return size_; }

 private:
  void fill(std::uint64_t offset, char* out, std::size_t count) const override {
    if (const std::uint64_t held = start_.size(); offset + count > held) {
      const std::uint64_t end = std::min(size_, std::max<std::uint64_t>({offset + count, 2 * held, 64U << 10U}));
      start_ += fetch_from_hub(environment_, url_, end - held, {"--range", strf("{}-{}", held, end - 1)});
      if (start_.size() != end) throw Error(msg::hub_sends_too_little());
    }
    start_.copy(out, count, offset);
  }

  Environment environment_;
  std::string url_;
  std::uint64_t size_;
  mutable std::string start_;
};

}  // namespace

std::string hub_home(const Environment& environment) {
  const std::string cache = environment.filled("XDG_CACHE_HOME").value_or(home_directory(environment) + "/.cache");
  return environment.absolute(environment.filled("HF_HOME").value_or(cache + "/huggingface"));
}

ModelFiles hub_files(const Environment& environment, const std::string& repository, const std::string& revision) {
  const std::string hub(trim(environment.filled("HF_ENDPOINT").value_or("https://huggingface.co"), "/ "));
  ModelFiles files{.location = hub + "/" + repository};
  std::map<std::string, std::uint64_t> sizes;
  try {
    const std::string url = strf("{}/api/models/{}/tree/{}?recursive=true", hub, repository, revision);
    const Json listing = Json::parse(fetch_from_hub(environment, url, 16U << 20U, {}));
    for (const Json& entry : listing.items()) {
      if (entry["type"].text() == "file") sizes[entry["path"].text()] = entry["size"].unsigned_integer().value_or(0);
    }
  } catch (const Error& error) {
    throw Error(msg::cannot_read_model({.path = files.location, .reason = error.message()}));
  }
  for (const auto& entry : sizes) files.names.push_back(entry.first);
  files.open = [environment, sizes, base = files.location + "/resolve/" + revision + "/"](const std::string& name) {
    return std::make_unique<HubFile>(environment, base + percent_encoded(name), sizes.at(name));
  };
  return files;
}

}  // namespace gpuready
