#include "probe/python/framework_reader.hpp"

namespace gpuready {
namespace {

/// Returns what follows `key` in build_info.py: a dictionary or a list of pairs, or plain variables before 2.3.
std::string build_value(const std::string& source, const std::string& key) {
  for (const char* quote : {"'", "\""}) {
    const auto rest = trim(after(source, quote + key + quote), " \n,:");
    if (rest.starts_with('[')) return std::string(before(rest.substr(1), "]"));
    if (!rest.empty()) return std::string(trim(rest.substr(0, rest.find_first_of(",)}\n")), " '\""));
  }
  return python_value(source, key).value_or(python_value(source, key + "_number").value_or(""));
}

/// Returns the code for the list that the build was configured with. `compute_90` there means a cubin and PTX.
std::optional<DeviceCode> configured_kernels(const std::string& list) {
  DeviceCode code;
  for (const auto& name : words(list, " \n,'\"")) {
    const auto target = Target::parse(name);
    if (!target) continue;
    code.add({*target});
    code.add({{Target::Kind::cubin, target->capability, target->scope}});
  }
  return code.empty() ? std::nullopt : std::optional(code);
}

void import_tensorflow_in_windows(FrameworkReader& reader, const std::string& directory) {
  reader.load_dlls({directory + "/python/_pywrap_tensorflow_internal.pyd"}, reader.like_python);
  for (const char* stem :
       {"libcudart", "libcublas", "libcublasLt", "libcufft", "libcurand", "libcusolver", "libcusparse", "libcudnn"}) {
    const std::string name = reader.library_name(stem);
    reader.load_first_dll(name, reader.dlls_in(reader.conda_dll_directories, name));
    reader.open_by_name(stem, 0);
  }
}

const OwnReader tensorflow_reader("tensorflow", [](FrameworkReader& reader) {
  Framework& facts = reader.facts;
  const std::string directory = reader.glob({"tensorflow_core/python"}).empty() ? "tensorflow" : "tensorflow_core";
  const std::string info_file = directory + "/python/platform/build_info.py";
  const std::string info = reader.text(info_file);
  const std::string is_cuda = build_value(info, "is_cuda_build");
  if (build_value(info, "is_rocm_build") == "True")
    return reader.set_build(Framework::Build::rocm, verbatim(reader.path(info_file)));
  if (is_cuda == "False")
    return reader.set_build(Framework::Build::cpu,
                            msg::file_says({.file = reader.path(info_file), .setting = "is_cuda_build = False"}));
  if (is_cuda != "True") {
    if (contains(facts.package.name, "-cpu"))
      reader.set_build(Framework::Build::cpu, msg::package_is(facts.package.name));
    return;
  }
  reader.set_build(Framework::Build::cuda, verbatim(reader.path(info_file)));

  // From 2.22 build_info.py has no versions, and only the header does.
  const std::string header = reader.text(directory + "/include/third_party/gpus/cuda/cuda_config.h");
  const auto stated = [&](const char* key, const char* macro) {
    // Windows builds give the ends of their DLLs' names: 64_112 and 64_8.
    const std::string value = build_value(info, key);
    const std::string digits(after(value, "64_"));
    auto version = Version::parse_prefix(digits.empty() ? value : digits);
    if (digits.size() > 1) version = cuda_of_tag("cu" + digits);
    return version ? version : Version::parse_prefix(macro_value(header, macro).value_or(""));
  };
  facts.cuda = stated("cuda_version", "TF_CUDA_VERSION");
  facts.cudnn_wanted = stated("cudnn_version", "TF_CUDNN_VERSION");
  if (const auto* build = reader.info.build_of(facts.release(), facts.cuda)) {
    if (!facts.cuda) facts.cuda = build->cuda;
    // The files give cuDNN's major version only, and TensorFlow refuses a minor one older than its own.
    const bool same_major =
        !facts.cudnn_wanted || (build->cudnn && build->cudnn->first(1) == facts.cudnn_wanted->first(1));
    if (same_major && !facts.package.from_conda) facts.cudnn_wanted = std::max(facts.cudnn_wanted, build->cudnn);
  }

  for (const char* pattern : {"/libtensorflow_cc.so.2", "/python/_pywrap_tensorflow_internal.so",
                              "/python/_pywrap_tensorflow_internal.pyd", "/libtensorflow_framework.so.2"}) {
    reader.read_kernels(directory + pattern);
  }
  if (!facts.kernels) {
    facts.kernels = configured_kernels(build_value(info, "cuda_compute_capabilities"));
    if (facts.kernels) facts.kernels_file = reader.path(info_file);
  }

  if (reader.python.windows) return import_tensorflow_in_windows(reader, directory);
  // TensorFlow opens every library by name from here, so this file's RUNPATH decides. One failure hides every GPU.
  const auto caller =
      reader.open_own(strf("{}/libtensorflow_framework.so.{}", directory, facts.release().major_part()));
  if (!caller) return reader.note_unknown_libraries("libtensorflow_framework");
  reader.open_listed(*caller);
  if (facts.release() < Version{2, 12}) reader.open_by_name("libcurand", *caller);
  if (facts.release() >= Version{2, 11}) reader.find_xla_files({"tensorflow/cuda", "jaxlib/cuda"});
});

}  // namespace
}  // namespace gpuready
