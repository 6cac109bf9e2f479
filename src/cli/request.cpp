// What the options, the project file and requirements files ask of a plan.
#include "base/credentials.hpp"
#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "cli/survey.hpp"
#include "config/requirements.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "host/terminal/streams.hpp"

namespace gpuready {
namespace {

constexpr std::size_t largest_file = 1U << 20U;

std::string read_small(const std::string& path) {
  std::string bytes;
  read_stream(path, [&](std::string_view piece) { return (bytes += piece).size() <= largest_file; });
  if (bytes.size() > largest_file) throw Error(path + " is larger than the limit of 1 MiB");
  return decode_text(bytes);
}

void require_plain(const char* option, const std::string& text) {
  if (trim(text).empty() || text.starts_with('-') || printable(text) != text)
    throw Error(strf("{} \"{}\": it may not be empty, start with a dash or hold a control character", option, text));
}

/// Notes what a build would have to be given. pip runs there in a copy of the current directory.
void note_needs_of_image(const PipRequest& asked, const std::string& here, Request& request) {
  const FileSystem files;
  Strings paths = asked.files;
  for (const auto& project : asked.projects) paths.push_back(normal_path(before(project, "[")));
  append(paths, asked.archives);
  for (const auto& path : paths) {
    const auto real = files.real_path(path);
    if (!real) continue;  // pip says so itself, or passes over a directory of links
    if (!is_within(path, here) || !is_within(*real, files.real_path(here).value_or(here))) {
      request.unfit_for_image = strf(
          "{} lies outside this folder, where a build cannot reach it. Move it here, or work in a folder that holds "
          "both",
          *real);
    } else if (has(asked.fixed_paths, path)) {
      request.unfit_for_image = strf("{} has another path inside an image: name it relative to this folder", path);
    } else {
      add_once(request.local_paths, path == here ? "." : trim(std::string_view(path).substr(here.size()), "/"));
    }
  }
  request.secret_variables = asked.variables;
  request.files_hold_credentials = asked.files_hold_credentials;
  // pip records a package's URL in the environment, and takes out only a login before the @.
  const auto* kept = first_where(asked.urls, [](const std::string& url) {
    return has_credentials("://host/" + std::string(after(after(url, "://"), "/")));
  });
  if (kept != nullptr)
    request.unfit_for_image =
        strf("pip would keep the token of {} in the image. Download the file into this folder, and name it by its path",
             *kept);
  if (const auto* secret = first_where(request.with, has_credentials); secret != nullptr && kept == nullptr)
    request.unfit_for_image = strf(
        "--with {}: the Dockerfile and the image would keep that password or token. Put the line into a requirements "
        "file, with ${{TOKEN}} in its place, and give that file with -r",
        *secret);
}

void read_requirements(const Knowledge& knowledge, const Options& options, Request& request) {
  const FileSystem files;
  const std::string here = normal_path(files.absolute("."));
  const ReadFile read = [&](const std::string& path) {
    return files.is_file(path) ? std::optional(read_small(path)) : std::nullopt;
  };
  Strings arguments;
  for (const auto& path : options.requirement_files) {
    require_plain("-r", path);
    if (contains(path, "://")) throw Error(strf("-r {}: download it first, and give the file", path));
    const std::string whole = normal_path(files.absolute(path));
    const bool inside = whole != here && is_within(whole, here);
    request.files.emplace_back(inside ? trim(std::string_view(whole).substr(here.size()), "/") : path);
    if (request.files.back().starts_with('-')) request.files.back().insert(0, "./");
    append(arguments, {"-r", request.files.back()});
  }
  const PackageInstall listed = read_pip_arguments(arguments, here, read).install;
  for (const auto& file : listed.unread) {
    if (!contains(file.fact, "://")) throw Error(strf("cannot read {}: {}", file.fact, file.reason));
  }
  for (const auto& text : listed.requirements) request.add_requirement(knowledge, text, true);
  // A constraint narrows a goal, and asks for nothing by itself.
  for (const auto& text : listed.constraints) {
    const auto constraint = Requirement::parse(text);
    if (constraint && constraint->marker.empty() && request.goal(constraint->name) != nullptr)
      request.add_goals(knowledge, {constraint->name + std::string(before(constraint->specifiers, "+"))});
  }
  request.unlisted = listed.has_unnamed || !listed.unread.empty();
  append(arguments, request.with);
  note_needs_of_image(read_pip_arguments(arguments, here, read), here, request);
}

std::string mirror_address(const std::string& typed) {
  static const Pattern address(R"(^(?:https?|file)://[^\x00-\x20]+$)");
  if (typed.empty() || address.in(typed)) return typed;
  const std::string directory = normal_path(FileSystem().absolute(typed));
  if (!FileSystem().is_directory(directory))
    throw Error(strf("--mirror {}: give an address that starts with https:// or http://, or a folder", typed));
  std::string escaped = on_windows ? "file:///" : "file://";
  for (const char c : directory)
    escaped += is_letter(c) || is_digit(c) || c == '/' || c == ':' ? std::string{c}
                                                                   : strf("%{:02X}", static_cast<unsigned char>(c));
  return escaped;
}

}  // namespace

Request origins_of(const Options& options) {
  return {.as_user = options.as_user, .mirror = mirror_address(options.mirror), .trust_mirror = options.trust_mirror};
}

Request request_of(const Knowledge& knowledge, const Options& options) {
  const std::string project_file = "gpuready.toml";
  Request request = origins_of(options);
  request.python_is_named = !options.python.empty();
  request.place = options.place == "container"                     ? Request::Place::container
                  : options.place == "wsl" || !options.wsl.empty() ? Request::Place::wsl
                                                                   : Request::Place::anywhere;
  if (request.python_is_named && request.place == Request::Place::container)
    throw Error("give --python or --in container, not both: an image has a Python of its own");
  const bool from_project = options.goals.empty() && FileSystem().exists(FileSystem().absolute(project_file));
  request.add_goals(knowledge, from_project ? goals_in_project_file(read_small(project_file)) : options.goals);
  for (const auto& text : options.with) {
    require_plain("--with", text);
    request.add_requirement(knowledge, text, false);
  }
  read_requirements(knowledge, options, request);
  if (request.goals.empty())
    throw Error(strf(R"(name a goal, as in gpuready {} torch, or write goals = ["torch"] into {})",
                     options.action.empty() ? options.arguments.front() : "container init", project_file));
  if ((!request.with.empty() || !request.files.empty()) && frameworks_of(knowledge, request).empty())
    throw Error("--with and -r add to a framework's environment, so name a framework too, such as torch");
  return request;
}

}  // namespace gpuready
