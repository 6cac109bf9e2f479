#include "diagnose/image_build.hpp"

#include "base/list.hpp"
#include "base/path.hpp"
#include "base/pattern.hpp"

namespace gpuready {
namespace {

bool is_torch(const std::string& word) {
  return matches_any({"torch", "torch=*", "torch>*", "torch<*", "torch~*", "pytorch", "pytorch=*", "*torch-*.whl"},
                     word);
}

/// Nothing for the default index; else the last part of PyTorch's own, such as cu128. Empty for any other.
std::optional<std::string> index_of(const Strings& words) {
  std::optional<std::string> index;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const std::string pair = words[i - 1] + " " + words[i];
    if (matches_any({"-i *", "--index-url *", "* --index-url=*"}, pair) || words[i].starts_with("PIP_INDEX_URL="))
      return std::string(trim(after(words[i], "pytorch.org/whl/"), "/"));
    if (matches_any({"--extra-index-url*", "-f", "--find-links*", "--torch-backend*", "--index", "--index=*"},
                    words[i]))
      index = "";
  }
  return index;
}

/// pip leaves a release that is there and fits, whichever index it is given.
bool keeps(const Framework& present, const Strings& words, const std::string& wanted) {
  static const Pattern simple(R"(^(?:==|[<>]=?)\d+(?:\.\d+)*$)");
  const bool forced = any_of(words, [](const std::string& word) {
    return matches_any({"-U", "--upgrade", "-I", "--ignore-installed", "--force*", "--reinstall*"}, word);
  });
  return !forced && (wanted.empty() || (simple.in(wanted) && satisfies(present.release(), wanted)));
}

std::optional<Framework> installed_torch(const Knowledge& knowledge, const Service& service,
                                         const BuildCommand& command, const std::string& wanted) {
  const bool pinned = wanted.starts_with("==") && !contains(wanted, "*");
  if (!pinned && !wanted.empty() && (!wanted.starts_with('>') || contains(wanted, ","))) return std::nullopt;
  const auto index = contains(wanted, "+") ? std::string(after(wanted, "+")) : index_of(command.words);
  Framework torch{.id = "torch",
                  .version = std::string(pinned ? before(wanted.substr(2), "+") : ""),
                  .build = index == "cpu" ? Framework::Build::cpu : Framework::Build::cuda,
                  .build_evidence = command.place.str() + " installs it",
                  .cuda = cuda_of_tag(index.value_or(""))};
  const bool other_index = any_of(service.variables, [](const auto& variable) {
    return matches_any({"PIP_*INDEX_URL", "UV_*INDEX*", "UV_TORCH_BACKEND"}, variable.first);
  });
  if (!index && pinned && !other_index) torch.cuda = knowledge.containers.default_torch_cuda(torch.release());
  if (!torch.cuda && index != "cpu") return std::nullopt;
  for (const auto& known : knowledge.frameworks.at("torch").builds) {
    if (!pinned && known.cuda == torch.cuda && !known.install.empty()) torch.version = known.newest.str();
  }
  return torch;
}

Framework named_by(const Knowledge& knowledge, const Service& service, const ImageInfo& info) {
  Framework named{.id = info.framework,
                  .version = info.version,
                  .build = info.cpu ? Framework::Build::cpu : Framework::Build::cuda,
                  .build_evidence = "the image is " + service.image,
                  .cuda = info.cuda};
  const auto* build = info.version.empty() || info.cpu
                          ? nullptr
                          : knowledge.frameworks.at(named.id).build_of(named.release(), named.cuda);
  if (build != nullptr && !named.cuda) named.cuda = build->cuda;
  return named;
}

}  // namespace

bool installs(const BuildCommand& command, const Strings& tools) {
  return has(command.words, "install") &&
         any_of(command.words, [&](const std::string& word) { return matches_any(tools, file_name(word)); });
}

BuiltFrameworks frameworks_of(const Knowledge& knowledge, const Service& service, const ImageInfo& info) {
  BuiltFrameworks built;
  if (!info.framework.empty()) built.known.push_back(named_by(knowledge, service, info));
  const auto torch_itself = [](const Framework& framework) { return framework.id == "torch"; };
  bool new_environment = false;
  for (const auto& command : service.commands) {
    new_environment |= has(command.words, "venv") || has(command.words, "virtualenv") || has(command.words, "create");
    const auto* named = first_where(command.words, is_torch);
    const bool removes = has(command.words, "uninstall");
    if (named == nullptr || !(removes || installs(command, {"pip", "pip3*", "uv", "conda", "*mamba"}))) continue;
    const bool readable =
        installs(command, {"pip", "pip3*", "uv"}) && named->starts_with("torch") && !named->ends_with(".whl");
    const std::string wanted(after(*named, "torch"));
    const auto* present = new_environment ? nullptr : first_where(built.known, torch_itself);
    if (readable && present != nullptr && keeps(*present, command.words, wanted)) continue;
    const auto torch =
        readable && !command.conditional ? installed_torch(knowledge, service, command, wanted) : std::nullopt;
    std::erase_if(built.known, torch_itself);
    if (torch) built.known.push_back(*torch);
    built.has_unknown = !torch;
    new_environment = false;
  }
  return built;
}

}  // namespace gpuready
