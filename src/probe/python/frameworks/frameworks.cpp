#include <map>

#include "base/error.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "probe/layers.hpp"
#include "probe/python/frameworks/reader.hpp"

namespace gpuready {
namespace {

/// The first directory on the import path that holds the framework.
std::optional<std::string> import_directory(const Context& context, const Python& python, const FrameworkInfo& info) {
  for (const auto& directory : python.directories) {
    const std::string package = join_path(directory, info.id);
    if (context.files.exists(package + "/__init__.py") || context.files.exists(package + "/version.py"))
      return directory;
    const auto here = [&](const Package& p) { return p.directory == directory && info.provided_by(p.name); };
    if (any_of(python.packages, here)) return directory;
  }
  return std::nullopt;
}

/// A source tree on PYTHONPATH has no metadata.
Package provider_in(const Python& python, const FrameworkInfo& info, const std::string& directory) {
  for (const auto& pattern : info.packages) {
    const auto provides = [&](const Package& p) { return p.directory == directory && wildcard_match(pattern, p.name); };
    if (const Package* package = first_where(python.packages, provides)) return *package;
  }
  return {.name = info.id, .directory = directory};
}

/// Chainer has no device code of its own: it does everything through CuPy.
void read_chainer(Framework& chainer, const std::vector<Framework>& others) {
  const auto* cupy = first_where(others, [](const Framework& other) { return other.id == "cupy"; });
  const bool has_cupy = cupy != nullptr || chainer.release() < Version{2};
  chainer.build = !has_cupy ? Framework::Build::cpu : cupy != nullptr ? cupy->build : Framework::Build::unknown;
  chainer.build_evidence = has_cupy ? "it runs on CuPy" : "it needs CuPy for a GPU, and CuPy is not installed";
}

}  // namespace

std::vector<Framework> probe_frameworks(const Context& context, const System& system, const Python& python) {
  static const std::map<std::string, void (*)(FrameworkReader&)> readers{
      {"torch", read_torch}, {"tensorflow", read_tensorflow},   {"jax", read_jax},
      {"cupy", read_cupy},   {"onnxruntime", read_onnxruntime}, {"mindspore", read_mindspore}};
  std::vector<Framework> frameworks;
  for (const auto& info : context.knowledge().frameworks.all()) {
    const auto directory = import_directory(context, python, info);
    if (!directory) continue;
    Framework facts{.id = info.id, .package = provider_in(python, info, *directory)};
    facts.version = facts.package.version;
    try {
      if (info.id == "chainer") read_chainer(facts, frameworks);
      if (readers.contains(info.id)) {
        FrameworkReader reader(context, system, python, *directory, facts);
        readers.at(info.id)(reader);
        facts = std::move(reader).finish();
      }
    } catch (const Error& error) {
      context.note_unknown("the build of " + info.name, error.what());
    }
    if (facts.build == Framework::Build::unknown)
      context.note_unknown("the build of " + info.name, "its files do not say");
    if (facts.cuda) facts.cuda = facts.cuda->first(2);
    frameworks.push_back(std::move(facts));
  }
  return frameworks;
}

}  // namespace gpuready
