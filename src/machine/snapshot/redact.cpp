#include "machine/snapshot/redact.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"
#include "machine/fields.hpp"
#include "machine/snapshot/name_filter.hpp"

namespace gpuready {
namespace {

/// How a fact's text is built, which decides how its private parts are found.
enum class TextKind { path, label, message, ends_in_path, title };

/// A fact that is not listed is taken for a name or a path, which is the strictest.
TextKind kind_of_fact(std::string_view key) {
  if (has(words("version specifiers kernel kernels wheel wheels cudnn_wheel"), key)) return TextKind::label;
  if (has(words("detail damage line log reason message failure build_evidence"), key)) return TextKind::message;
  return key == "fact" ? TextKind::ends_in_path : TextKind::path;
}

using ChangeText = std::function<void(std::string&, TextKind)>;

/// Calls `change` on each string that may hold something private.
struct TextVisitor {
  ChangeText change;

  template <typename T>
  void operator()(const char* key, T& member) {
    visit(member, kind_of_fact(key));
  }
  /// A wheel's name comes with its version, which may have a local label.
  template <typename T>
  void word(const char* key, T& member) {
    if (kind_of_fact(key) == TextKind::label) visit(member, TextKind::label);
  }

  template <typename T>
  void visit(std::optional<T>& value, TextKind kind) {
    if (value) visit(*value, kind);
  }
  template <typename T>
  void visit(std::vector<T>& list, TextKind kind) {
    for (auto& element : list) visit(element, kind);
  }
  template <typename Key, typename Value>
  void visit(std::map<Key, Value>& map, TextKind kind) {
    for (auto& [old_key, value] : std::exchange(map, {})) {
      Key key = old_key;
      visit(key, kind);
      visit(value, kind);
      map[key] = std::move(value);
    }
  }
  template <typename T>
  void visit(T& value, [[maybe_unused]] TextKind kind) {
    if constexpr (std::is_same_v<T, std::string>) {
      change(value, kind);
    } else if constexpr (requires { fields(*this, value); }) {
      fields(*this, value);
    }
  }

  template <typename T>
  void visit_with_name(T& value, TextKind kind) {
    std::string name = std::exchange(value.name, "");
    change(name, kind);
    fields(*this, value);
    value.name = std::move(name);
  }
  void visit(Package& package, TextKind /*kind*/) { visit_with_name(package, TextKind::label); }
  void visit(Requirement& requirement, TextKind /*kind*/) { visit_with_name(requirement, TextKind::label); }
  void visit(System& system, TextKind /*kind*/) {
    auto variables = std::exchange(system.variables, std::nullopt);
    auto packages = std::exchange(system.packages, {});
    visit_with_name(system, TextKind::title);
    visit(packages, TextKind::label);
    system.packages = std::move(packages);
    system.variables = std::move(variables);
    if (!system.variables) return;
    // The driver reads a number from the start of each entry of these.
    for (auto& [name, value] : *system.variables)
      change(value, name.ends_with("_DEVICES") || name.ends_with("_BLOCKING") ? TextKind::label : TextKind::path);
  }
  /// The symbols that a private library wants are private too.
  void visit(LoadedLibrary::Gap& gap, TextKind kind) {
    const std::string wanted_by = file_name(gap.wanted_by);
    visit(gap.wanted_by, kind);
    if (file_name(gap.wanted_by) != wanted_by) visit(gap.what, kind);
  }
};

/// Words that rules and fixes need. A user or host may be called "nvidia" or "azure", which gives nobody away.
const Pattern& common_words() {
  static const Pattern words(
      R"(lib[a-z0-9_+.-]*\.so[.0-9]*|rminitadapter failed|fallen off the bus|(is )?not supported by (open|the)|is rejected|)"
      R"(requires use of the nvidia open kernel modules|legacy drivers|(site|dist)-packages|x86_64|aarch64|amd64|linux|)"
      R"(ubuntu|debian|fedora|centos|rocky|microsoft|windows|(lib)?nvidia|nvrm|nvcc|cudnn|cublas|cuda|compat|stubs|)"
      R"((py)?torch(vision|audio)?|tensorflow|onnxruntime|mindspore|chainer|cupy|jax(lib)?|plugin|pjrt|xformers|triton|)"
      R"(numpy|pip|python|(mini|ana)?conda|venv|docker|localhost|local|generic|azure|aws|gcp|oracle|pve|arch|drivers?|)"
      R"(dkms|mok|shim|modprobe|modules|server|open|utils|compute|keyring|runtime|kernel|video|render|clang|gcc|gnu|gpu|)"
      R"(runc|cpu|mig|wsl|none|void|all|root|home|users?|host|usr|lib|bin|dev|etc|opt|var|mnt|env)");
  return words;
}

/// Lower case for ASCII and for the Latin-1 letters, with every offset kept.
std::string folded(std::string_view text) {
  std::string plain = lower(text);
  for (std::size_t i = 1; i < plain.size(); ++i) {
    if (plain[i - 1] == '\xC3' && static_cast<unsigned char>(plain[i]) < 0x9F) plain[i] |= 0x20;
  }
  return plain;
}

}  // namespace

/// Replaces the names of users and hosts, UUIDs, serial numbers and credentials.
class IdentityFilter {
 public:
  IdentityFilter(const PrivateNames& names, const Machine& machine) {
    for (const auto& gpu : machine.gpus.value_or(std::vector<Gpu>())) uuids_.emplace_back(after(gpu.uuid, "GPU-"));
    for (const auto& host : names.hosts) {
      learn("host", host);
      learn("host", before(host, "."));
    }
    for (const auto& user : names.users) learn("user", user);
  }

  /// Whoever has a home directory is a user, even one who is not logged in.
  void learn_users(const std::string& text) {
    for (const auto& match : home_.all(text, text.size())) learn("user", join(match.groups, ""));
  }

  /// The variable may name a GPU by the start of its UUID, and must select the same one afterwards.
  std::string without_short_uuids(const std::string& value) {
    return short_uuid_.replace(value, [&](const Match& match) { return match.groups[0] + uuid_for(match.groups[1]); });
  }

  std::string operator()(std::string text) {
    text = credentials_.replace(text, [](const Match& match) { return match.groups[0] + "REDACTED@"; });
    text = secrets_.replace(text, [](const Match& match) { return match.groups[0] + "REDACTED"; });
    text = employer_.replace(text, [](const Match& match) { return match.groups[0] + "REDACTED"; });
    text = uuid_.replace(text, [&](const Match& match) { return uuid_for(match.groups[0]); });
    return without_names(text);
  }

 private:
  void learn(const char* kind, std::string_view name) {
    constexpr std::size_t longest_name = 255;
    if (name.empty() || name.size() > longest_name) return;
    kinds_[folded(name)] = kind;
    lengths_.insert(name.size());
  }

  /// Numbered in the order in which they turn up, so that like machines get like snapshots.
  const std::string& stand_in(const std::string& name) {
    const auto [entry, fresh] = stand_ins_.try_emplace(name);
    const std::string kind = kinds_.contains(name) ? kinds_.at(name) : "user";
    if (fresh) entry->second = ++counts_[kind] == 1 ? kind : strf("{}{}", kind, counts_[kind]);
    return entry->second;
  }

  std::string uuid_for(const std::string& start) {
    constexpr const char* blank = "-0000-0000-0000-000000000000";
    if (start.ends_with(blank)) return start;
    const auto index =
        std::find_if(uuids_.begin(), uuids_.end(), [&](const std::string& uuid) { return uuid.starts_with(start); }) -
        uuids_.begin();
    if (index == std::ssize(uuids_)) uuids_.push_back(start);
    return strf("{:08x}{}", index + 1, blank);
  }

  /// A short name or a number would turn up inside everything, so it has to start a word, or be one.
  static bool stands_at(std::string_view text, std::size_t at, std::string_view name) {
    const bool number = !any_of(name, is_letter) && is_digit(name.front());
    if (name.size() >= 4 && !number) return true;
    const auto joins = [&](std::size_t index) {
      return index < text.size() && (number ? is_digit(text[index]) || text[index] == '.' : is_letter(text[index]));
    };
    return !joins(at - 1) && (!joins(at + name.size()) || (name.size() == 3 && !number));
  }

  /// The length of the longest name that stands at `at` and reaches past `word_end`.
  [[nodiscard]] std::size_t name_at(std::string_view plain, std::size_t at, std::size_t word_end) const {
    for (const std::size_t length : lengths_) {
      const auto name = plain.substr(at, length);
      if (at + name.size() > word_end && kinds_.contains(name) && stands_at(plain, at, name)) return name.size();
    }
    return 0;
  }

  std::string without_names(const std::string& text) {
    const std::string plain = folded(text);
    std::vector<std::size_t> word_end(text.size());
    for (const auto& word : common_words().all(plain, plain.size()))
      std::fill_n(word_end.begin() + static_cast<std::ptrdiff_t>(word.start), word.end - word.start, word.end);
    // A home directory's name goes, whatever it is.
    std::vector<std::size_t> home_length(text.size());
    for (const auto& match : home_.all(text, text.size())) {
      const std::size_t length = join(match.groups, "").size();
      home_length[match.end - length] = length;
    }
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
      const std::size_t length = std::max(home_length[at], name_at(plain, at, word_end[at]));
      result += length == 0 ? text.substr(at, 1) : stand_in(plain.substr(at, length));
      at += std::max<std::size_t>(length, 1);
    }
    return result;
  }

  /// Each folded name, with "user" or "host".
  std::map<std::string, std::string, std::less<>> kinds_;
  std::set<std::size_t, std::greater<>> lengths_;
  std::map<std::string, std::string> stand_ins_;
  std::map<std::string, int> counts_;
  Strings uuids_;
  // A directory in capitals under /home is a Windows domain.
  const Pattern home_{R"(/(?:homes?\d*|media)/+((?:[A-Z][A-Z.]+/)?[^/:;\s"']+)|(?i:[/\\]Users[/\\]+)([^/\\:;"\n]+))"};
  const Pattern employer_{R"((OneDrive - )[^/\\:;"\n]+)"};
  const Pattern credentials_{R"((://)[^/\s]*@)"};
  const Pattern secrets_{
      R"((?i)([?&][\w-]*(?:token|key|secret|pass|auth|sig|credential)[\w-]*=|://[^/\s]+/t/|)"
      R"(\b(?:serial(?: number| no\.?)?|S/?N|PDI|GUID)(?: *[:=] *| +)|<(?:\w+_)?(?:serial(?:_number)?|pdi)>))"
      R"((?:N/A|[^&/\s<]+))"};
  const Pattern uuid_{R"((?i)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}))"};
  const Pattern short_uuid_{R"((GPU-|MIG-)([0-9a-fA-F][0-9a-fA-F-]*))"};
};

struct Redactor::Filters {
  IdentityFilter identity;
  NameFilter names;

  std::string without_private_names(const std::string& text, TextKind kind) {
    switch (kind) {
      case TextKind::label:
        return names.label(text);
      case TextKind::message:
        return names.message(text);
      case TextKind::ends_in_path: {
        const auto blank = text.rfind(' ', text.find_first_of("/\\"));
        const std::size_t start = blank == std::string::npos ? 0 : blank + 1;
        if (text.find_first_of("/\\") == std::string::npos) return names.message(text);
        return names.message(text.substr(0, start)) + names.path(text.substr(start));
      }
      case TextKind::title:
        return names.output(text);
      case TextKind::path:
        break;
    }
    return names.path(text);
  }
};

Redactor::Redactor(Machine& machine, PrivateNames names) {
  names.users.push_back(std::exchange(machine.system.user, ""));
  filters_ = std::make_shared<Filters>(Filters{{names, machine}, NameFilter(names.public_text)});
  IdentityFilter& identity = filters_->identity;
  if (auto& variables = machine.system.variables) {
    for (auto& [name, value] : *variables) {
      if (name.ends_with("_VISIBLE_DEVICES")) value = identity.without_short_uuids(value);
    }
  }
  const auto for_each_text = [&](const ChangeText& change) { TextVisitor{change}.visit(machine, TextKind::path); };
  for_each_text([&](const std::string& text, TextKind /*kind*/) {
    identity.learn_users(text);
    filters_->names.learn_public(text);
  });
  for_each_text([&](std::string& text, TextKind kind) {
    text = identity(text);
    if (kind == TextKind::path) filters_->names.learn_private(text);
  });
  for_each_text([&](std::string& text, TextKind kind) { text = filters_->without_private_names(text, kind); });
  if (machine.workplace) machine.workplace->project.clear();
}

std::string Redactor::text(std::string_view text) {
  const std::string whole(text);
  filters_->identity.learn_users(whole);
  return filters_->names.output(filters_->identity(whole));
}

std::string Redactor::error_text(std::string_view errors) { return filters_->names.error_output(text(errors)); }

void redact(Machine& machine, PrivateNames names) { const Redactor redactor(machine, std::move(names)); }

}  // namespace gpuready
