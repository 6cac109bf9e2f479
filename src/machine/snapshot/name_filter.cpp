#include "machine/snapshot/name_filter.hpp"

#include "base/encoding.hpp"
#include "base/format.hpp"
#include "base/list.hpp"

namespace gpuready {
namespace {

constexpr std::string_view name_separators = "/\\:;\n";
constexpr std::string_view name_padding = " \t\r\"'`().,";

struct NamePatterns {
  Pattern stand_in{R"(private-[0-9a-f]{3}(?:-\d+)?(?:\xC3\xA9)?|\b[0-9a-f]{8}-0000-0000-0000-0{12})"};
  Pattern letters_or_digits{R"(([a-z\x80-\xff]+|\d+))"};
  Pattern piece{R"(([^/\\:;\n]+))"};
  Pattern word{R"(([\w\x80-\xff]+(?:[.+-]+[\w\x80-\xff]+)*))"};
  Pattern label_word{R"((private-[0-9a-f]{3}(?:-\d+)?(?:\xC3\xA9)?|[A-Za-z\x80-\xff][A-Za-z\d\x80-\xff]*))"};
  Pattern commit{R"(^(?:git|g)?[a-f]*\d[0-9a-f]*$)"};
  Pattern extension{R"((?i)\.(?:so(?:\.\d+)*|dll|pyd|exe|py|cu|conf|list|sources|repo|json|ya?ml|dist-info)$)"};
  Pattern library{R"((?i)\.(?:so(?:\.\d+)*|dll|pyd)$)"};
  /// Numbers, sizes, and the codes of CUDA, Windows and WSL.
  Pattern code{R"(^(?:(?:0x[0-9a-f]+|[a-f]*\d[0-9a-f]*|\d+[kmg]i?b)[._-]?)+$|^(?:(?:cuda|nvml)_)?error_\w+$|)"
               R"(^(?:wsl_|hcs_|rpc_)?e_\w+$|^wsae[a-z]+$)"};
  Pattern host{R"((://(?:REDACTED@)?)(\[[^\]\s]*\]|[^/\\\s:;,"'<>]+)|(\w@)([A-Za-z][\w-]*(?:\.[\w-]+)+)|)"
               R"(()\b(\d{1,3}(?:\.\d{1,3}){3}:\d+)|()(\[[0-9a-f]*:[0-9a-f:]+\]:\d+))"};
  Pattern public_host{R"(^(?:localhost|host\d*|\.|(?:[\w-]+\.)*(?:nvidia\.(?:com|cn|github\.io)|nvcr\.io|ubuntu\.com|)"
                      R"(debian\.org|docker\.(?:com|io)|(?:pytorch|tensorflow|python)\.org|microsoft\.com)|aka\.ms)$)"};
  /// A quoted path; one from a root, which goes on over blanks while a slash follows; a relative one; a file's name.
  Pattern path{
      R"(("(?:[A-Za-z]:|~|\.\.?)?[/\\][^"\n]*"|'(?:[A-Za-z]:|~|\.\.?)?[/\\](?:[^'\n]|'\w)*'|)"
      R"((?:\b[A-Za-z][\w+]*:|\B)[/\\][^\s"<>|]+(?:(?: [^\s"<>|/\\:]+){0,4} [^\s"'<>|/\\:][^\s"<>|/\\:]*[/\\][^\s"<>|]*)*|)"
      R"([^\s"'<>|/\\=(]+[/\\][^\s"'<>|/\\]*[/\\.:][^\s"'<>|]+|)"
      R"([\w\x80-\xff.+-]+\.(?:so(?:\.\d+)*|dll|pyd|exe|py|ipynb|cu|cpp|nsys-rep|ncu-rep|sqlite)\b))"};
  /// What looks like a path and is none: WSL's error codes, and units.
  Pattern no_path{R"(^Wsl(?:/[A-Z]\w+|/0x\w+)+\.?$|^[\d.]*(?:[KMGT]i?B|[Bb]ytes?|W)/[\w.,]*$)"};
  /// The names of programs, in the kernel's log and in nvidia-smi's table and list.
  Pattern program{
      R"((?m)(\b(?:name|comm)=)([^,\n]+)|(\d +(?:[CGMO]|[CM]\+[CG]) {2,})(\S+(?: \S+)*)|(^ +Name +: )(.+))"};
  Pattern quoted{R"(\B("[^"\n]+"|'[^'\n]+')\B)"};
};

const NamePatterns& name_patterns() {
  static const NamePatterns all;
  return all;
}

Strings all_found(const Pattern& pattern, std::string_view text) {
  Strings found;
  for (auto& match : pattern.all(text, text.size())) found.push_back(std::move(match.groups[0]));
  return found;
}

/// For a pattern whose alternatives each have two groups: what leads up to a name, and the name.
std::pair<std::string, std::string> lead_and_name(const Match& match) {
  std::size_t at = 0;
  while (at + 2 < match.groups.size() && match.groups[at + 1].empty()) at += 2;
  return {match.groups[at], match.groups[at + 1]};
}

/// `change` is applied to what lies between the matches of `pattern`, and `inside` to the matches.
template <typename Inside, typename Between>
std::string in_and_between(const Pattern& pattern, std::string_view text, Inside inside, Between change) {
  std::string result;
  std::size_t at = 0;
  for (const auto& match : pattern.all(text, text.size())) {
    result += change(text.substr(at, match.start - at));
    result += inside(text.substr(match.start, match.end - match.start));
    at = match.end;
  }
  return result + change(text.substr(at));
}

std::string unchanged_text(std::string_view text) { return std::string(text); }

}  // namespace

NameFilter::NameFilter(const PrivateNames& names)
    : framework_files_(
          strf(R"((?:site|dist)-packages[/\\](?:nvidia|triton|keras|numpy|pip{}{})(?:\.libs)?[/\\]([\w./\\+-]*))",
               names.public_modules.empty() ? "" : "|", join(names.public_modules, "|"))) {
  for (const auto& module : names.public_modules) name_words_.insert("lib" + lower(module));
  for (const Strings* list : {&names.public_words, &names.public_modules, &names.public_packages}) {
    for (auto& word : words(lower(join(*list, " ")), " -_.*0123456789")) name_words_.insert(std::move(word));
  }
  everyday_words_ = words(join(names.everyday_words, " "));
  const std::string text = lower(names.public_text);
  for (const auto& word : words(text, " \t\r\n\"'`()[]{}<>|/\\,:;=?*!^$#")) message_words_.emplace(trim(word, ".+-"));
}

bool NameFilter::is_public(std::string_view name) const {
  // A longer number may be that of a person, a grant or a customer.
  constexpr std::size_t most_digits = 5;
  const NamePatterns& patterns = name_patterns();
  const std::string plain = patterns.stand_in.replace(lower(name), [](const Match&) { return std::string(); });
  if (plain.size() == 1 || public_libraries_.contains(plain)) return true;
  const Strings parts = all_found(patterns.letters_or_digits, plain);
  if (parts.size() > 1 && all_of(parts, [&](const std::string& word) { return has(everyday_words_, word); }))
    return false;
  return all_of(parts, [&](const std::string& word) {
    return is_digit(word.front()) ? word.size() <= most_digits : name_words_.contains(word);
  });
}

bool NameFilter::is_known_word(std::string_view word) const {
  const std::string plain = lower(word);
  return message_words_.contains(plain) || name_patterns().code.in(plain) || is_public(plain);
}

// Three digits of a hash are too few to find the name from. The ending keeps what rules ask of a path: whether it
// is ASCII, and whether it holds a blank.
std::string NameFilter::stand_in(std::string_view name) {
  const std::string plain = lower(name);
  const std::string first = "private-" + short_hash(plain).substr(5);
  std::string result = first;
  for (int number = 2; holders_.try_emplace(result, plain).first->second != plain; ++number)
    result = strf("{}-{}", first, number);
  return result + (is_ascii(name) ? "" : "\xC3\xA9") + (contains(name, " ") ? " x" : "");
}

std::string NameFilter::name(std::string_view text) {
  std::string_view core = trim(text, name_padding);
  if (core.empty() || is_public(core)) return std::string(text);
  if (const auto extension = name_patterns().extension.first(core)) core = core.substr(0, extension->start);
  const auto start = static_cast<std::size_t>(core.data() - text.data());
  return std::string(text).replace(start, core.size(), stand_in(core));
}

void NameFilter::learn_public(std::string_view value) {
  for (const auto& inside : all_found(framework_files_, value)) {
    if (name_patterns().library.in(inside)) public_libraries_.insert(lower(split(inside, "/\\").back()));
  }
}

void NameFilter::learn_private(std::string_view value) {
  const auto learn = [&](std::string_view part) {
    for (const auto& piece : words(lower(part), name_separators)) {
      const std::string_view core = trim(piece, name_padding);
      if (is_public(core)) continue;
      if (contains(core, " ")) private_phrases_.emplace(core);
      if (!is_known_word(core)) private_words_.emplace(core);
      for (const auto& word : all_found(name_patterns().letters_or_digits, core)) {
        if (word.size() > 3 && !is_known_word(word)) private_words_.insert(word);
      }
    }
    return std::string();
  };
  in_and_between(framework_files_, value, unchanged_text, learn);
}

std::string NameFilter::without_hosts(std::string_view text) {
  const NamePatterns& patterns = name_patterns();
  return patterns.host.replace(text, [&](const Match& match) {
    const auto [lead, host] = lead_and_name(match);
    return lead + (patterns.public_host.in(host) || host.starts_with("private-") ? host : stand_in(host));
  });
}

std::string NameFilter::path(std::string_view value) {
  static const Pattern kept(R"(\b(?:https?|ssh|tcp)://(?:REDACTED@)?[\w.-]+|[?&][\w-]+=REDACTED)");
  const auto names = [&](std::string_view part) {
    return name_patterns().piece.replace(part, [&](const Match& match) { return name(match.groups[0]); });
  };
  return in_and_between(framework_files_, without_hosts(value), unchanged_text,
                        [&](std::string_view part) { return in_and_between(kept, part, unchanged_text, names); });
}

std::string NameFilter::label(std::string_view value) {
  return name_patterns().label_word.replace(value, [&](const Match& match) {
    const std::string& word = match.groups[0];
    if (is_public(word) || name_patterns().commit.in(word)) return word;
    // A framework's version that holds one of these marks is not that of a release.
    const char* mark = word.starts_with("nv") ? "nv." : "";
    return (contains(word, "git") ? "git." : mark) + stand_in(word);
  });
}

std::string NameFilter::without_paths(std::string_view text) {
  const NamePatterns& patterns = name_patterns();
  std::string result(text);
  // Where a path ends in such a name, nothing else shows how far it goes.
  for (const auto& phrase : reversed(Strings(private_phrases_.begin(), private_phrases_.end()))) {
    std::string plain = lower(result);
    for (auto at = plain.rfind(phrase); at != std::string::npos; at = plain.rfind(phrase)) {
      result.replace(at, phrase.size(), stand_in(phrase));
      plain.resize(at);
    }
  }
  result = patterns.program.replace(result, [&](const Match& match) {
    const auto [lead, program] = lead_and_name(match);
    return lead + path(program);
  });
  return patterns.path.replace(without_hosts(result), [&](const Match& match) {
    return patterns.no_path.in(match.groups[0]) ? match.groups[0] : path(match.groups[0]);
  });
}

std::string NameFilter::message(std::string_view text) {
  const NamePatterns& patterns = name_patterns();
  const auto known_words = [&](std::string_view part) {
    return patterns.word.replace(part, [&](const Match& match) {
      const std::string& word = match.groups[0];
      if (private_words_.contains(lower(word))) return stand_in(word);
      return is_known_word(word) ? word : std::string("***");
    });
  };
  // What a message quotes is a name.
  const auto quoted_names = [&](std::string_view part) {
    return known_words(patterns.quoted.replace(part, [&](const Match& match) { return path(match.groups[0]); }));
  };
  return in_and_between(patterns.path, without_paths(text), unchanged_text, quoted_names);
}

std::string NameFilter::error_output(std::string_view text) {
  static const Pattern address(
      R"((^|[\s(=])((?:[\w-]+\.)+(?:com|org|net|edu|gov|io|ai|cn|de|jp|uk|local|internal|lan)|)"
      R"((?:10|172|192)(?:\.\d{1,3}){3})\b)");
  const NamePatterns& patterns = name_patterns();
  const std::string without_addresses = address.replace(text, [&](const Match& match) {
    const std::string& host = match.groups[1];
    return match.groups[0] + (patterns.public_host.in(host) ? host : stand_in(host));
  });
  // What an error quotes is a name.
  return patterns.quoted.replace(without_addresses, [&](const Match& match) { return path(match.groups[0]); });
}

std::string NameFilter::output(std::string_view text) {
  const NamePatterns& patterns = name_patterns();
  const auto is_private = [&](const std::string& word) { return private_words_.contains(word); };
  const auto learnt_names = [&](std::string_view part) {
    return patterns.word.replace(part, [&](const Match& match) {
      const std::string plain = lower(match.groups[0]);
      const bool goes = is_private(plain) || any_of(all_found(patterns.letters_or_digits, plain), is_private);
      return goes ? name(match.groups[0]) : match.groups[0];
    });
  };
  return in_and_between(framework_files_, without_paths(text), unchanged_text, learnt_names);
}

}  // namespace gpuready
