#include "verify/python_call.hpp"

#include "base/list.hpp"
#include "base/path.hpp"
#include "verify/work.hpp"

namespace gpuready {

std::string only_visible(const Machine& machine, const std::vector<int>& gpus) {
  const Strings listed = words(machine.system.variable("CUDA_VISIBLE_DEVICES").value_or(""), ", ");
  Strings chosen;
  for (const int gpu : gpus) chosen.push_back(gpu < std::ssize(listed) ? listed[gpu] : std::to_string(gpu));
  return "CUDA_VISIBLE_DEVICES=" + join(chosen, ",");
}

PythonCall python_call(const Machine& machine, const ScratchDirectory& directory, const std::string& script,
                       const std::string& framework, std::optional<int> gpu) {
  for (const auto& [name, text] : embedded_programs()) {
    if (name.ends_with(".py")) static_cast<void>(directory.write(name, text));
  }
  // None may take a busy GPU's whole memory, and a kernel from CuPy's cache would hide a broken compiler.
  PythonCall call{
      {machine.python ? machine.python->interpreter : "", "-B", join_path(directory.path(), script), framework,
       gpu ? "0" : "cpu"},
      {"TF_FORCE_GPU_ALLOW_GROWTH=true", "XLA_PYTHON_CLIENT_PREALLOCATE=false", "CUPY_CACHE_DIR=" + directory.path()}};
  // TensorFlow leaves out weak GPUs and numbers the rest anew, so a framework is shown only the one that it is to use.
  append(call.variables,
         gpu ? Strings{only_visible(machine, {*gpu})} : Strings{"CUDA_VISIBLE_DEVICES=-1", "JAX_PLATFORMS=cpu"});
  return call;
}

}  // namespace gpuready
