#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/choices.hpp"
#include "plan/request.hpp"

// Which toolkit, host compiler and cuDNN suit a machine, and where each would come from. No commands yet.
namespace gpuready {

enum class Source { by_hand, archives, packages, installer, conda, image, kept };

struct CompilerChoice {
  /// "GCC 13", "Visual Studio 2015 (MSVC 14.0)"; empty if none is needed.
  std::string name;
  enum class State { by_hand, to_install, at_hand };
  State state = State::at_hand;
};

struct ToolkitChoice {
  Version cuda;
  Source source = Source::by_hand;
  const Toolkit* kept = nullptr;
  /// The conda environment that holds it, or will.
  std::string conda_prefix;
  CompilerChoice compiler;
};

struct ToolkitWish {
  std::string specifiers;
  /// False if only its libraries are wanted.
  bool compiles = true;
  bool may_keep = true;
  bool as_user = false;
  bool in_image = false;
};

/// Those that suit the GPUs, the situation's driver and the C library, cheapest first. Among equals, one whose PTX the
/// driver can compile comes before a newer one.
std::vector<ToolkitChoice> offered_toolkits(const Situation& situation, const ToolkitWish& wish, Refusal& refusal);
/// The newest by that rule, wherever it would come from.
std::optional<Version> choose_toolkit(const Situation& situation, const std::string& specifiers);
bool reads_ptx_of(const Situation& situation, const Version& cuda);

CompilerChoice choose_compiler(const Situation& situation, const Toolkit& toolkit);
/// The newest toolset that can be installed for it, or null.
const ToolsetInfo* toolset_to_install(const Knowledge& knowledge, const Toolkit& toolkit);
/// The major version of the g++ that the system has, or would install.
std::optional<int> system_gcc(const Situation& situation);
/// The newest up to `newest` that the distribution offers beside its own.
std::optional<int> side_gcc(const Situation& situation, int newest);

struct CudnnChoice {
  Version version;
  Source source = Source::by_hand;
  /// It is not simply the newest.
  bool pinned = false;
};

std::optional<CudnnChoice> choose_cudnn(const Situation& situation, const ToolkitChoice& toolkit,
                                        const ToolkitWish& wish);

}  // namespace gpuready
