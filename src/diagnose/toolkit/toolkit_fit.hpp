#pragma once

#include "diagnose/situation.hpp"

// Shared by the rules, which judge an installed toolkit, and by `plan`, which picks a new one.
namespace gpuready {

/// What keeps a toolkit from compiling against this machine's C library, or null. The toolkit's own declarations, where
/// they are known, outrank the table.
const GlibcClash* glibc_clash(const Situation& situation, const Version& cuda,
                              const std::map<std::string, bool>& declared_noexcept = {});

/// Whether a toolkit can build programs that run on these GPUs under this driver, given a host compiler.
bool toolkit_suits(const Situation& situation, const Toolkit& toolkit);
/// The newest GCC that works with a toolkit: the limit in its own header or else the table, less any that is known to
/// fail.
std::optional<int> newest_gcc(const Knowledge& knowledge, const Toolkit& toolkit);
/// "GCC", "Clang" or "MSVC"
const char* family_of(const HostCompiler& compiler);
/// Whether the host compiler that a toolkit calls by default works with it.
bool own_compiler_suits(const Situation& situation, const Toolkit& toolkit);

/// What a toolkit needs on PATH, given nvcc's directory. In Windows that includes its libraries.
Strings path_directories(const std::string& bin, bool windows, const std::optional<Version>& cuda);

/// The versions of MSVC that a toolkit accepts: by its own header, or else by the table.
std::optional<MsvcRange> msvc_range(const Knowledge& knowledge, const Toolkit& toolkit);
/// Why a toolkit and a toolset do not go together; nothing if they do, or if that is unknown.
std::optional<Message> msvc_refusal(const Knowledge& knowledge, const Toolkit& toolkit, const MsvcToolset& toolset);

struct InstalledToolset {
  const VisualStudio* studio;
  const MsvcToolset* toolset;
};
/// Returns the toolsets of every Visual Studio, oldest first.
std::vector<InstalledToolset> installed_toolsets(const Machine& machine);
/// Returns the installed toolsets that the toolkit accepts.
std::vector<InstalledToolset> accepted_toolsets(const Situation& situation, const Toolkit& toolkit);
/// The accepted Visual Studio that lacks the toolkit's files for MSBuild, unless another has them. Otherwise null.
const VisualStudio* studio_without_integration(const Situation& situation, const Toolkit& toolkit);

}  // namespace gpuready
