// A change of a variable in the words of each shell, and in an Environment.
#include "base/encoding.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "changes/system/activation.hpp"
#include "host/system.hpp"

namespace gpuready {
namespace {

using How = VariableChange::How;

constexpr const char* separator = on_windows ? ";" : ":";

std::string double_quoted(const std::string& text) {
  std::string quoted;
  for (const char c : text) quoted += contains("$`\"\\", {&c, 1}) ? std::string{'\\', c} : std::string{c};
  return '"' + quoted + '"';
}

/// Quotes each piece between curly quotes in the kind of quotes in which shellcheck suspects no slip.
std::string posix_pieces(const std::string& text) {
  for (const std::string curly : {"‘", "’", "“", "”"}) {
    const char* quote = curly == "‘" || curly == "’" ? "\"" : "'";
    if (contains(text, curly))
      return strf("{0}{1}{2}{1}{3}", posix_pieces(std::string(before(text, curly))), quote, curly,
                  posix_pieces(std::string(after(text, curly))));
  }
  if (text.empty()) return "";
  return printable(text) == text ? double_quoted(text) : shell_quote(text);
}

std::string for_posix(const std::string& text) {
  const auto occurs = [&](const char* special) { return contains(text, special); };
  return any_of(std::array{"$", "`", "\\", "‘", "’", "“", "”"}, occurs) ? posix_pieces(text) : shell_quote(text);
}

std::string for_fish(const std::string& text) {
  return "'" + replace_all(replace_all(text, "\\", "\\\\"), "'", "\\'") + "'";
}

/// Windows PowerShell reads a program's output in the console's code page, so there only ASCII is safe.
std::string for_powershell(const std::string& text) {
  if (printable(text) == text && (is_ascii(text) || !on_windows)) return powershell_string(text);
  std::string escaped;
  for (const char c : text)
    escaped += is_letter(c) || is_digit(c) ? std::string{c} : strf("%{:02X}", static_cast<unsigned char>(c));
  return strf("[uri]::UnescapeDataString('{}')", escaped);
}

/// For a batch file, inside the quotes of `set "NAME=..."`. A quote in the text ends those for a while.
std::string for_cmd(const std::string& text) {
  std::string escaped;
  bool quoted = true;
  for (const char c : printable(text)) {
    quoted = c == '"' ? !quoted : quoted;
    if (!quoted && contains("^&|<>()", {&c, 1})) escaped += '^';
    escaped += c == '%' ? "%%" : std::string{c};
  }
  return escaped;
}

std::string posix_line(const VariableChange& change) {
  const std::string value = for_posix(change.value);
  if (change.how == How::set) return strf("export {}={}", change.name, value);
  if (change.how == How::unset) return strf(R"(if [ "${{{0}-unset}}" = {1} ]; then unset {0}; fi)", change.name, value);
  // A colon after an empty value would add the current directory to the path.
  if (change.how == How::prepend)
    return strf(R"(case "${{{0}-}}:" in {1}:*) ;; *) export {0}={1}"${{{0}:+:${0}}}" ;; esac)", change.name, value);
  return strf(
      R"({0}=$(printf '%s\n' "${{{0}-}}" | tr ':;' '\n' | {{ grep -vxF -e {1} || true; }} | paste -sd: -); if [ -n "${0}" ]; then export {0}; else unset {0}; fi)",
      change.name, value);
}

std::string fish_line(const VariableChange& change) {
  const std::string value = for_fish(change.value);
  const std::string drop = strf("while set -l at (contains -i -- {1} ${0}); set -e {0}[$at]; end", change.name, value);
  if (change.how == How::set) return strf("set -gx {} {}", change.name, value);
  if (change.how == How::unset) return strf(R"(if test "${0}" = {1}; set -e {0}; end)", change.name, value);
  return change.how == How::drop ? drop : strf("{2}; set -gx {0} {1} ${0}", change.name, value, drop);
}

std::string powershell_line(const VariableChange& change) {
  const std::string variable = strf("${{env:{}}}", change.name);
  const std::string value = for_powershell(change.value);
  const std::string others =
      strf("@(\"{0}\".Split('{2}') | Where-Object {{ $_ -and $_ -ne {1} }})", variable, value, separator);
  if (change.how == How::set) return strf("{} = {}", variable, value);
  if (change.how == How::unset) return strf("if (\"{0}\" -eq {1}) {{ {0} = $null }}", variable, value);
  return strf("{} = ({}{}) -join '{}'", variable, change.how == How::prepend ? "@(" + value + ") + " : "", others,
              separator);
}

std::string cmd_line(const VariableChange& change) {
  const std::string value = for_cmd(change.value);
  const std::string page = is_ascii(value) ? "" : "@chcp 65001 >nul\r\n";
  if (change.how == How::set) return strf(R"({}@set "{}={}")", page, change.name, value);
  if (change.how == How::unset) return strf(R"({0}@if "%{1}%"=="{2}" set "{1}=")", page, change.name, value);
  if (change.how == How::prepend) return strf(R"({0}@set "{1}={2};%{1}%")", page, change.name, value);
  return strf(R"({0}@if defined {1} set "{1}=%{1}:{2}=%")", page, change.name, value);
}

}  // namespace

std::optional<Shell> shell_named(const std::string& name) {
  const std::string plain(before(lower(file_name(from_windows_path(name))), ".exe"));
  if (has(Strings{"bash", "zsh", "sh", "dash", "ksh"}, plain)) return Shell::posix;
  if (plain == "powershell" || plain == "pwsh") return Shell::powershell;
  if (plain == "fish") return Shell::fish;
  return plain == "cmd" ? std::optional(Shell::cmd) : std::nullopt;
}

std::string line_for(Shell shell, const VariableChange& change) {
  if (shell == Shell::cmd) return cmd_line(change) + "\r\n";
  if (shell == Shell::powershell) return powershell_line(change) + "\n";
  return (shell == Shell::posix ? posix_line(change) : fish_line(change)) + "\n";
}

std::string line_that_reads(Shell shell, const std::string& path) {
  return shell == Shell::fish ? strf("if test -f {0}; source {0}; end  # gpuready", for_fish(path))
                              : strf("if [ -f {0} ]; then . {0}; fi  # gpuready", for_posix(path));
}

Environment apply_variables(Environment environment, const VariableChanges& changes) {
  for (const auto& change : changes) {
    const auto present = environment.get(change.name);
    Strings entries = words(present.value_or(""), change.how == How::drop && !on_windows ? ":;" : separator);
    std::erase(entries, change.value);
    if (change.how == How::prepend) entries.insert(entries.begin(), change.value);
    if (change.how == How::set) {
      environment.set(change.name, change.value);
    } else if (change.how == How::unset ? present == change.value : entries.empty()) {
      environment.unset(change.name);
    } else if (change.how != How::unset) {
      environment.set(change.name, join(entries, separator));
    }
  }
  return environment;
}

bool lacks_variables(const Environment& environment, const VariableChanges& changes) {
  const Environment now = apply_variables(environment, changes);
  return any_of(changes,
                [&](const VariableChange& change) { return now.get(change.name) != environment.get(change.name); });
}

VariableChanges activation_of(const std::string& prefix, EnvironmentKind kind) {
  const bool conda = kind == EnvironmentKind::conda;
  VariableChanges changes{{How::set, conda ? "CONDA_PREFIX" : "VIRTUAL_ENV", native_path(prefix)}};
  Strings directories{on_windows ? "/Scripts" : "/bin"};
  if (on_windows && conda) append(directories, {"/Library/bin", ""});
  for (const auto& directory : directories) changes.push_back({How::prepend, "PATH", native_path(prefix + directory)});
  return changes;
}

}  // namespace gpuready
