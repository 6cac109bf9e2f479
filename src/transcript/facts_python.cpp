// pip list, pip freeze, pip show, conda list, and collect_env's Python lines.
#include "base/format.hpp"
#include "base/list.hpp"
#include "transcript/facts.hpp"

namespace gpuready {
namespace {

using Build = Framework::Build;

/// conda's build string tells what pip's local version does.
void read_conda_build(Package& package, const std::string& build) {
  static const Pattern cuda(R"(cuda_?(\d+)(\.\d)?)");
  package.from_conda = !build.empty() && !contains(build, "pypi") && build != "<pip>";
  if (!package.from_conda) return;
  package.cpu_only = contains(build, "cpu");
  if (const auto match = cuda.first(build))
    package.cuda = match->groups[1].empty() ? cuda_of_tag("cu" + match->groups[0])
                                            : Version::parse(match->groups[0] + match->groups[1]);
}

void add_package(const Knowledge& knowledge, Python& python, const std::string& spelled, const std::string& version,
                 const std::string& build = "") {
  Package package{.name = normal_package_name(spelled), .version = version};
  if (package.name == "pytorch") package.name = "torch";
  if (!knowledge.frameworks.concerns(package.name) || python.package(package.name) != nullptr) return;
  const auto local = after(version, "+");
  package.cuda = cuda_of_tag(local);
  package.cpu_only = local.starts_with("cpu");
  read_conda_build(package, build);
  // A list shows no requirements, and torchvision's follows from its number.
  const auto pinned = knowledge.frameworks.torch_for(package.name, version);
  if (pinned) package.requirements.push_back({"torch", strf("=={}.*", pinned->str())});
  python.packages.push_back(std::move(package));
}

void read_packages(FactReader& reader, Python& python) {
  const auto add = [&](const Strings& row) {
    add_package(reader.knowledge, python, row[0], row[1], row.size() > 2 ? row[2] : "");
  };
  for (const auto& row : reader.all("collect_env", R"(\[pip3?\] ([\w.-]+)(?:==| \()(\d[\w.+]*))")) add(row);
  // collect_env also lists conda's packages, which may be those of another environment.
  if (python.packages.empty()) {
    for (const auto& row : reader.all("collect_env", R"(\[conda\] ([\w.-]+)\x20+(\d[\w.+]*)\x20+(\S+))")) add(row);
  }
  for (const auto& row : reader.all("pip show", R"(^Name: ([\w.-]+)\nVersion: (\d[\w.+]*))")) add(row);
  const std::size_t before_lists = python.packages.size();
  const Strings sources = reader.sources;
  for (const auto& row :
       reader.all("a package list", R"(^([A-Za-z][\w.-]*)\x20+(\d+\.[\w.+]*)(?:\x20+(\S+)(?:\x20+\S+)?)?$)")) {
    // A third column is a build string or a directory, and never a plain word.
    if (row[2].starts_with('/')) {
      add({row[0], row[1]});
    } else if (row[2].empty() || any_of(row[2], is_digit) || row[2] == "<pip>") {
      add(row);
    }
  }
  // Last, since a requirements file looks the same as pip freeze.
  for (const auto& row : reader.all("a package list", R"(^([A-Za-z][\w.-]*)==(\d+\.[\w.+]*)$)")) add(row);
  if (python.packages.size() == before_lists) reader.sources = sources;
}

const Package* first_named(const Python& python, const Strings& patterns) {
  for (const auto& pattern : patterns) {
    if (const auto* package =
            first_where(python.packages, [&](const Package& p) { return wildcard_match(pattern, p.name); }))
      return package;
  }
  return nullptr;
}

/// What the names and versions of the packages alone show.
void read_build(const Machine& machine, const Python& python, Framework& framework) {
  const Package& package = framework.package;
  const std::string& id = framework.id;
  const bool pip_on_windows = machine.system.windows && !package.from_conda;
  const Package* plugin = id == "jax" ? first_named(python, {"jax-cuda*-plugin"}) : nullptr;
  const Package* runtime = id == "torch" ? first_named(python, {"nvidia-cuda-runtime*"}) : nullptr;
  framework.cuda = plugin != nullptr ? cuda_of_tag(after(plugin->name, "jax-"))
                   : id == "cupy"    ? cuda_of_tag(after(package.name, "cupy-"))
                                     : package.cuda;
  // Runtime wheels for two CUDA versions leave open which one is PyTorch's.
  const auto other_runtime = [&](const Package& p) {
    return &p != runtime && p.name.starts_with("nvidia-cuda-runtime");
  };
  if (!framework.cuda && runtime != nullptr && !package.cpu_only && !any_of(python.packages, other_runtime))
    framework.cuda = runtime->release().first(2);
  if (contains(package.version, "rocm") || contains(package.name, "rocm")) {
    framework.build = Build::rocm;
  } else if (package.cpu_only || package.name.ends_with("-cpu") || package.name == "onnxruntime" ||
             (pip_on_windows && id == "tensorflow" && package.release() >= Version{2, 11})) {
    framework.build = Build::cpu;
  } else if (framework.cuda || package.name.ends_with("-gpu")) {
    framework.build = Build::cuda;
  }
  framework.build_evidence = strf("the text lists {} {}", package.name, package.version);
}

/// collect_env asks PyTorch itself, which outweighs any list.
void read_torch_report(FactReader& reader, Framework& torch) {
  const Strings built = reader.first("collect_env", R"(CUDA used to build PyTorch : (\S+))");
  if (built.empty()) return;
  torch.cuda = Version::parse_prefix(built[0]);
  if (torch.cuda) torch.cuda = torch.cuda->first(2);
  const bool rocm = reader.says(R"(ROCM used to build PyTorch : \d)");
  torch.build = torch.cuda ? Build::cuda : rocm ? Build::rocm : Build::cpu;
  torch.build_evidence = "collect_env names no CUDA version that it was built with";
  // It has started on a driver that is too old for it, so a compat library is at work.
  Driver& driver = reader.machine.driver;
  const auto ceiling =
      driver.reported_version ? reader.knowledge.cuda.ceiling_of(*driver.reported_version) : std::nullopt;
  if (torch.cuda && ceiling && ceiling->major_part() < torch.cuda->major_part() &&
      reader.says("Is CUDA available : True"))
    driver.reported_cuda = torch.cuda;
}

}  // namespace

void read_python(FactReader& reader) {
  Python python{.prefix = "the environment", .interpreter = "python", .fully_read = false};
  if (const Strings torch = reader.first("collect_env", R"(PyTorch version :? (\d[\w.+]*))"); !torch.empty())
    add_package(reader.knowledge, python, "torch", torch[0]);
  read_packages(reader, python);
  for (
      const auto& row : reader.all(
          "the log",
          R"((?i)(?:torch\.__version__\)? [:=]? '?|torch version : |\storch-)(\d+\.\d+\.\d+\+(?:cu\d+|cpu))(?:[\s',]|$))"))
    add_package(reader.knowledge, python, "torch", row[0]);
  python.version =
      reader.version("python --version", R"(^Python(?: version :)?\x20+([23]\.\d+)(?:\.\d+\S*)?(?:$|\x20[(|]))");
  // On Windows `tensorflow` is an empty package that asks for this one.
  if (python.package("tensorflow") != nullptr)
    std::erase_if(python.packages, [](const Package& p) {
      return matches_any({"tensorflow-intel", "tensorflow-cpu-aws"}, p.name);
    });
  for (const auto& info : reader.knowledge.frameworks.all()) {
    const Package* package = first_named(python, info.packages);
    if (package == nullptr) continue;
    Framework framework{.id = info.id, .package = *package, .version = package->version};
    read_build(reader.machine, python, framework);
    if (info.id == "torch") read_torch_report(reader, framework);
    python.frameworks.push_back(std::move(framework));
  }
  if (python.packages.empty() && !python.version) return;
  reader.machine.python = std::move(python);
  reader.machine.python_known = true;
}

}  // namespace gpuready
