#include "config/requirements.hpp"

#include "base/credentials.hpp"
#include "base/list.hpp"
#include "base/pattern.hpp"
#include "base/requirement.hpp"
#include "msg/config.hpp"

namespace gpuready {
namespace {

/// A file's lines, with continuations joined and comments removed.
Strings logical_lines(const std::string& text) {
  static const Pattern comment(R"((?m)(?:^|[ \t])#.*$)");
  return lines(replace_all(comment.replace(text, [](const Match&) { return ""; }), "\\\n", ""));
}

/// The long name of a short option.
std::string long_option(const std::string& name) {
  static const std::map<std::string, std::string> names{{"-r", "--requirement"},
                                                        {"-c", "--constraint"},
                                                        {"-e", "--editable"},
                                                        {"-i", "--index-url"},
                                                        {"-f", "--find-links"},
                                                        {"-t", "--target"},
                                                        {"-U", "--upgrade"},
                                                        {"-I", "--ignore-installed"},
                                                        {"-C", "--config-setting"},
                                                        {"-p", "--python"},
                                                        {"-w", "--wheel-dir"},
                                                        {"--default-index", "--index-url"},
                                                        {"--index", "--extra-index-url"},
                                                        {"--requirements", "--requirement"},
                                                        {"--constraints", "--constraint"}};
  return names.contains(name) ? names.at(name) : name;
}

bool takes_value(const std::string& option) {
  static const Pattern names(
      "^--(?:requirement|constraint|editable|(?:extra-)?index-url|find-links|target|prefix|root|src|cache-dir|log|"
      "proxy|"
      "cert|client-cert|trusted-host|(?:default-)?timeout|(?:resume-)?retries|(?:no|only)-binary|platform|abi|hash|"
      "python(?:-version|-platform)?|implementation|(?:upgrade|index)-strategy|progress-bar|root-user-action|report|"
      "config-settings?|(?:global|install|build)-option|use-(?:feature|deprecated)|exists-action|wheel-dir|group|extra|"
      "torch-backend|link-mode|prerelease|resolution|exclude-newer|overrides?|keyring-provider)$");
  return names.in(option);
}

class PipReader {
 public:
  PipReader(const std::string& directory, const ReadFile& read) : directory_(directory), read_(read) {}

  PipRequest run(const Strings& arguments) && {
    take_words(arguments, {directory_});
    return std::move(request_);
  }

 private:
  /// The file or command line that the words come from.
  struct Source {
    /// Nested files are relative to this directory. Projects and archives are relative to pip's own.
    std::string directory;
    int depth = 0;
    bool constrains = false;
  };

  std::string locate(const std::string& written, const std::string& base) {
    const std::string_view scheme = written.starts_with("file://") ? "file://" : "file:";
    const std::string plain = from_windows_path(written.starts_with(scheme) ? after(written, scheme) : written);
    std::string path = path_from(base, plain);
    if (is_absolute(plain)) add_once(request_.fixed_paths, path);
    return path;
  }

  static bool is_remote(const std::string& text) { return contains(text, "://") && !text.starts_with("file:"); }

  void take_words(const Strings& arguments, const Source& source) {
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      const std::string& word = arguments[at];
      if (!word.starts_with('-')) {
        take_requirement(word, source);
        continue;
      }
      // Short flags may be joined, as in -qUr FILE, and so may a short option and its value.
      const std::size_t letter = word.starts_with("--") ? 0 : std::min(word.find_first_not_of("qvUIy", 1), word.size());
      if (word.substr(0, letter).find_first_of("UI") != std::string::npos) request_.install.upgrades = true;
      const std::string option =
          long_option(letter == 0 ? std::string(before(word, "=")) : "-" + word.substr(letter, 1));
      std::string value(letter == 0 ? after(word, "=") : word.substr(std::min(letter + 1, word.size())));
      if (value.empty() && takes_value(option) && at + 1 < arguments.size()) value = arguments[++at];
      take_option(option, value, source);
    }
  }

  void take_option(const std::string& option, const std::string& value, const Source& source) {
    PackageInstall& install = request_.install;
    if (option == "--requirement" || option == "--constraint")
      take_file(value, {source.directory, source.depth, option == "--constraint"});
    if (option == "--editable")
      take_requirement(contains(value, ":") || is_absolute(value) ? value : "./" + value, source);
    if (option == "--index-url") install.index = value;
    if (option == "--torch-backend") install.index = "https://download.pytorch.org/whl/" + value;
    if (option == "--no-index") install.index = "none";
    if (option == "--extra-index-url" || option == "--find-links") install.other_sources.push_back(value);
    if (option == "--find-links" && !is_remote(value)) {
      // pip takes the one beside the requirements file if that exists, and else the one in its own directory.
      add_once(request_.archives, locate(value, source.directory));
      add_once(request_.archives, locate(value, directory_));
    }
    if (option == "--no-deps") install.without_dependencies = true;
    if (matches_any({"--upgrade", "--ignore-installed", "--force*", "--reinstall*"}, option)) install.upgrades = true;
  }

  void take_file(const std::string& name, const Source& from) {
    constexpr int deepest = 8;
    constexpr std::size_t most_files = 256;
    auto& unread = request_.install.unread;
    if (is_remote(name)) return unread.push_back({verbatim(name), msg::not_downloaded()});
    const std::string path = locate(name, from.directory);
    if (has(open_, path) || from.depth > deepest)
      return unread.push_back({verbatim(path), msg::requirements_too_deep(deepest)});
    if (has(done_, std::pair(path, from.constrains))) return;
    if (done_.size() >= most_files) return unread.push_back({verbatim(path), msg::too_many_files(most_files)});
    const auto text = read_(path);
    if (!text) return unread.push_back({verbatim(path), msg::no_such_file()});
    done_.emplace_back(path, from.constrains);
    add_once(request_.files, path);
    request_.files_hold_credentials |= has_credentials(*text);
    open_.push_back(path);
    for (const auto& line : logical_lines(*text))
      take_line(std::string(trim(line)), {parent_path(path), from.depth + 1, from.constrains});
    open_.pop_back();
  }

  void take_line(const std::string& line, const Source& source) {
    static const Pattern variable(R"(\$\{([A-Z0-9_]+)\})");
    static const Pattern own_options(R"(\s--[a-z])");
    for (const auto& use : variable.all(line, 64)) add_once(request_.variables, use.groups[0]);
    if (line.starts_with('-')) {
      // A URL may hold & and ;, and a path from Windows backslashes, none of which a shell would leave alone.
      static const Pattern word(R"re((?:"[^"]*"|'[^']*'|\S)+)re");
      Strings arguments;
      for (const auto& match : word.all(line, 256)) {
        arguments.push_back(line.substr(match.start, match.end - match.start));
        std::erase_if(arguments.back(), [](char c) { return c == '"' || c == '\''; });
      }
      take_words(arguments, source);
    } else if (!line.empty()) {
      const auto options = own_options.first(line);
      take_requirement(std::string(trim(line.substr(0, options ? options->start : line.size()))), source);
    }
  }

  void take_requirement(const std::string& text, const Source& source) {
    static const Pattern by_name(R"(^\w[\w.-]*\s*(?:\[[^\]]*\])?\s*(?:[<>=!~;(].*)?$)");
    static const Pattern named_url(R"(^(\w[\w.-]*)\s*(?:\[[^\]]*\])?\s*@\s*(\S+))");
    static const Pattern archive(R"(\.(?:whl|zip|tgz|tar(?:\.\w+)?)(?:[?#\[;].*)?$)");
    static const Pattern wheel(R"((?:^|/)([\w.]+)-(?:(\d[\d.]*\+(?:cu\d+|cpu))|\d[^-/]*)-[^/]*\.whl)");
    static const Pattern egg(R"([#&]egg=([\w.-]+))");
    PackageInstall& install = request_.install;
    if (by_name.in(text) && !archive.in(text))
      return (source.constrains ? install.constraints : install.requirements).push_back(text);
    const auto named = named_url.first(text);
    const std::string target = named ? named->groups[1] : std::string(trim(before(text, ";")));
    if (is_remote(target)) {
      request_.urls.push_back(target);
    } else {
      const bool packed = archive.in(target);
      add_once(packed ? request_.archives : request_.projects,
               locate(std::string(before(before(target, "#"), packed ? "[" : "#")), directory_));
    }
    if (source.constrains) return;
    install.has_unnamed = true;
    const auto built = wheel.first(replace_all(replace_all(target, "%2B", "+"), "%2b", "+"));
    // Without a tag such as +cu121, a wheel may be anyone's own build.
    if (built && !built->groups[1].empty()) {
      const std::string marker(after(text, ";"));
      install.requirements.push_back(built->groups[0] + "==" + built->groups[1] + (marker.empty() ? "" : ";" + marker));
    } else if (const auto name = named ? named : (built ? built : egg.first(target))) {
      install.opaque.push_back(normal_package_name(name->groups[0]));
    }
  }

  const std::string& directory_;
  const ReadFile& read_;
  PipRequest request_;
  Strings open_;
  std::vector<std::pair<std::string, bool>> done_;
};

}  // namespace

PipRequest read_pip_arguments(const Strings& arguments, const std::string& directory, const ReadFile& read) {
  return PipReader(directory, read).run(arguments);
}

}  // namespace gpuready
