#pragma once

#include <array>
#include <variant>

#include "base/field_tags.hpp"
#include "base/message.hpp"

// What a kind of change, and a kind of record, is declared with. The kinds and the rule for each field are compiled in,
// so that elevated code can check what it is asked for, and no table, snapshot or journal can add to them.
namespace gpuready {

struct Job;

enum class StepKind { command, download, edit, manual };
enum class Rights { user, admin };

/// The name of a kind of change, and how it is shown.
struct ChangeForm {
  std::string_view name;
  Rights rights;
  StepKind kind;
  /// What a person would type to the same end, with {field} for a field's value. Empty if no one command does it.
  std::string_view command;
};

/// Field tag: the text, or each text of a list, must match the regular expression that these pieces make up.
/// A list must be the last field.
struct Matching {
  template <typename... Pieces>
  constexpr explicit Matching(Pieces... given) : pieces{given...} {}

  std::array<std::string_view, 4> pieces;
};

/// Field tag: the list must have an item.
struct NotEmpty {};

/// Field tag: the words for a bool. An enum has SPELLINGS instead.
struct Flag {
  const char* no;
  const char* yes;
};

/// Expressions that the fields of several subjects share.
namespace accepted {
inline constexpr auto text = R"([^\x00-\x1f]*)";
/// Any text that cannot be taken for an option.
inline constexpr auto operand = R"([^-\x00-\x1f][^\x00-\x1f]*)";
inline constexpr auto version = R"([\d.]+)";
inline constexpr auto pci_address = R"([\da-fA-F:.]+)";
inline constexpr auto user = R"([\w.@][\w.@-]*)";
inline constexpr auto vendor_url =
    R"(https://(?:developer\.download\.nvidia\.com|nvidia\.github\.io|download\.docker\.com)(?:/\w[\w.-]*)+)";
inline constexpr auto microsoft_url =
    R"(https://aka\.ms/(?:vs/\d+/release|vc14)/(?:vs_BuildTools|vc_redist\.x64)\.exe)";
inline constexpr auto program_files = R"([A-Z]:\\Program Files(?: \(x86\))?(?:\\\w[\w .]*)+)";
inline constexpr auto system_package =
    R"((?:nvidia|libnvidia|cuda|libcud|linux-headers|linux-image|linux-modules-nvidia|kernel-devel|xorg-x11-drv-nvidia)[\w.+*=:-]*[\w*]|)"
    R"((?:akmod-nvidia|kmod-nvidia|x11-video-nvidia|lib32-nvidia|opencl-nvidia)[\w.-]*|akmods|mokutil|system76-driver-nvidia|)"
    R"(kernel[\d.]*-(?:devel|modules-extra)(?:-[\w.+-]+)?|kernel-\w+-devel|linux[\w.-]*-(?:headers|nvidia(?:-\d+xx|-open)?)|)"
    R"(nsight-(?:systems|compute)|gcc|gcc\d+-c\+\+|libz1|python(?:3\d+)?|docker(?:-buildx|-compose)?|)"
    R"(g\+\+(?:-\d+)?|gcc-c\+\+|kernel-devel|zlib(?:1g)?|curl|ca-certificates|python3(?:\.\d+)?(?:-venv|-dev|-devel)?|)"
    R"(nvlsm|infiniband-diags|rdma-core|)"
    R"(docker-(?:ce|ce-cli|buildx-plugin|compose(?:-plugin|-v2)?)|docker\.io|containerd\.io)";
}  // namespace accepted

/// A list of kinds. Lists are joined with +.
template <typename... Kind>
struct Kinds {
  using Variant = std::variant<Kind...>;

  template <typename... More>
  Kinds<Kind..., More...> operator+(Kinds<More...>) const;
};

}  // namespace gpuready

/// Starts a kind of change; the arguments are a ChangeForm's. Its make() has the effect, checks the result, and throws
/// Error with the reason. Making a change twice must be as good as once. Before each effect, make() puts the record
/// that reverts it into the job's ledger.
#define CHANGE(name, rights, kind, shown)                                        \
  static constexpr ChangeForm form{name, Rights::rights, StepKind::kind, shown}; \
  void make(const Job& job) const;                                               \
  FIELDS

/// Starts a kind of change that only runs the command that is shown, and leaves nothing to revert.
#define PLAIN_COMMAND(name, rights, shown)                                          \
  static constexpr ChangeForm form{name, Rights::rights, StepKind::command, shown}; \
  static constexpr bool only_runs_command = true;                                   \
  FIELDS

/// Starts a kind of record. It is stored as its name and then its fields in order, so neither may ever change. One
/// type can stand for several stored names: it then passes "", and its first field's spellings are those names.
/// revert() is called while this is the ledger's last record. It returns what could not be reverted, and throws Error
/// if trying again might help.
#define RECORD(name)                                   \
  static constexpr std::string_view stored_as = name;  \
  [[nodiscard]] Messages revert(const Job& job) const; \
  FIELDS
