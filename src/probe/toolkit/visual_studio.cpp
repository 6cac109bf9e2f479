// Reads what vswhere would, which is absent before Visual Studio 2017 and cannot be run under a root.
#include "base/pattern.hpp"
#include "config/node.hpp"
#include "host/windows/registry.hpp"
#include "probe/toolkit/toolkit.hpp"

namespace gpuready {
namespace {

std::optional<Version> library_floor(const Context& context, const std::string& toolset) {
  static const Pattern complaint(R"(expected CUDA (\d+\.\d+))");
  const auto match = complaint.first(context.text(toolset + "/include/yvals_core.h"));
  return match ? Version::parse(match->groups[0]) : std::nullopt;
}

/// `directories` are the places where this release keeps MSBuild's files for C++, oldest first.
void read_integrations(const Context& context, const Strings& directories, VisualStudio& studio) {
  for (const auto& directory : directories) {
    studio.customizations = directory + "/BuildCustomizations";
    for (const auto& name : context.files.list(studio.customizations, "CUDA *.props").value_or(Strings()))
      add_once(studio.integrations, Version::parse_prefix(after(name, " ")).value_or(Version()));
  }
}

Strings modern_roots(const Context& context) {
  const FileSystem& files = context.files;
  std::string cache =
      files.is_live() ? from_windows_path(RegistryKey("HKLM/SOFTWARE/Microsoft/VisualStudio/Setup").text("CachePath"))
                      : "";
  if (cache.empty()) cache = context.windows_directory("ProgramData") + "/Microsoft/VisualStudio/Packages";
  Strings roots{context.windows_directory("VSINSTALLDIR")};
  for (const auto& state : files.glob(cache, "_Instances/*/state.json"))
    roots.push_back(from_windows_path(json_or_absent(context.text(state))["installationPath"].value));
  for (const char* variable : {"ProgramFiles", "ProgramFiles(x86)"})
    append(roots, files.glob(context.windows_directory(variable), "Microsoft Visual Studio/*/*"));
  std::erase(roots, "");
  return roots;
}

VisualStudio modern_studio(const Context& context, const std::string& root) {
  const FileSystem& files = context.files;
  VisualStudio studio{.root = root, .vcvarsall = root + "/VC/Auxiliary/Build/vcvarsall.bat"};
  for (const auto& directory : files.glob(root, "VC/Tools/MSVC/*")) {
    const auto version = Version::parse(file_name(directory));
    // Removing a toolset leaves its directory behind.
    if (version && !files.glob(directory, "bin/Host*/*64/cl.exe").empty())
      studio.toolsets.push_back({*version, library_floor(context, directory)});
  }
  if (studio.toolsets.empty()) return studio;
  std::sort(studio.toolsets.begin(), studio.toolsets.end(),
            [](const auto& a, const auto& b) { return a.version < b.version; });
  const int named = leading_number(file_name(parent_path(root))).value_or(0);
  const int year =
      named >= 2017 && named < 2100 ? named : context.knowledge().windows.toolset(studio.toolsets.back().version).year;
  const bool edition = has(Strings{"Community", "Professional", "Enterprise", "BuildTools"}, file_name(root));
  studio.name = strf("Visual Studio {}{}", year, edition ? " " + file_name(root) : "");
  read_integrations(context, context.glob_each(root, {"Common7/IDE/VC/VCTargets", "MSBuild/Microsoft/VC/v1*"}), studio);
  return studio;
}

/// 2015 and older have one toolset each, numbered like the release.
VisualStudio classic_studio(const Context& context, const Version& version) {
  const FileSystem& files = context.files;
  const std::string programs = context.windows_directory("ProgramFiles(x86)");
  Strings roots{programs + "/Microsoft Visual Studio " + version.str()};
  if (const std::string tools = context.windows_directory(strf("VS{}0COMNTOOLS", version.major_part())); !tools.empty())
    roots.push_back(parent_path(parent_path(tools)));
  for (const char* view : {"HKLM/SOFTWARE/WOW6432Node", "HKLM/SOFTWARE"}) {
    const RegistryKey key = RegistryKey(view) / "Microsoft/VisualStudio/SxS";
    if (files.is_live())
      append(roots, {from_windows_path((key / "VS7").text(version.str())),
                     parent_path(from_windows_path((key / "VC7").text(version.str())))});
  }
  // Visual Studio 2015 comes without C++ unless that is ticked.
  const auto* root = first_where(roots, [&](const std::string& directory) {
    return is_absolute(directory) &&
           (files.is_file(directory + "/VC/bin/cl.exe") || !files.glob(directory, "VC/bin/*amd64/cl.exe").empty());
  });
  if (root == nullptr) return {};
  VisualStudio studio{strf("Visual Studio {}", context.knowledge().windows.toolset(version).year),
                      normal_path(*root),
                      normal_path(*root) + "/VC/vcvarsall.bat",
                      {{version}}};
  read_integrations(context, files.glob(programs, strf("MSBuild/Microsoft.Cpp/v4.0/V{}0", version.major_part())),
                    studio);
  return studio;
}

}  // namespace

std::vector<VisualStudio> probe_visual_studios(const Context& context) {
  std::vector<VisualStudio> studios;
  const auto keep = [&](VisualStudio studio) {
    const auto same = [&](const VisualStudio& known) { return context.files.same_file(known.root, studio.root); };
    if (!studio.toolsets.empty() && !any_of(studios, same)) studios.push_back(std::move(studio));
  };
  for (const int release : {10, 11, 12, 14}) keep(classic_studio(context, {release, 0}));
  for (const auto& root : modern_roots(context)) keep(modern_studio(context, normal_path(context.absolute(root))));
  std::stable_sort(studios.begin(), studios.end(), [](const VisualStudio& a, const VisualStudio& b) {
    return a.toolsets.back().version < b.toolsets.back().version;
  });
  return studios;
}

HostCompiler probe_msvc(const Context& context, const std::string& requested) {
  static const Pattern numbered(R"((?i)^(.*(?:/MSVC/|Visual Studio )(\d+\.[\d.]+))/(?:VC/)?bin/)");
  HostCompiler compiler{.name = "cl.exe", .msvc = true};
  const std::string named = from_windows_path(requested);
  Strings directories = context.environment.program_directories();
  if (is_absolute(named)) directories = {context.files.is_directory(named) ? named : parent_path(named)};
  compiler.path = context.find_program(compiler.name, directories).value_or("");
  if (compiler.path.empty()) return compiler;
  compiler.path = normal_path(compiler.path);
  compiler.makes_32_bit_code = lower(file_name(parent_path(compiler.path))) == "x86";
  if (const auto match = numbered.first(compiler.path)) {
    compiler.version = Version::parse(match->groups[1]);
    compiler.oldest_cuda = library_floor(context, match->groups[0]);
  } else if (const auto file = context.pe_file(compiler.path); file && file->version) {
    // The compiler's own number is ahead of its toolset's.
    const int major = file->version->major_part();
    compiler.version = Version{major - (major >= 19 ? 5 : 6), file->version->minor_part()};
  }
  return compiler;
}

}  // namespace gpuready
