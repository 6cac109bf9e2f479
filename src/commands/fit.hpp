#pragma once

#include "commands/machine_choice.hpp"
#include "model/fit.hpp"

namespace gpuready {

Strings offer_dtypes(const Cursor& cursor);
Strings offer_kv_dtypes(const Cursor& cursor);

struct FitArgs {
  FIELDS;
  std::string FIELD(model, Option{"model", msg::option_fit_model()}, tag::Required{});
  std::string FIELD(context, Option{"--context TOKENS", msg::option_context()});
  std::optional<int> FIELD(batch, Option{"--batch N", msg::option_fit_batch()}, tag::Between{1, 65536});
  std::string FIELD(dtype, Option{"--dtype TYPE", msg::option_dtype()}, tag::Offer{offer_dtypes, true});
  std::string FIELD(kv_dtype, Option{"--kv-dtype TYPE", msg::option_kv_dtype()}, tag::Offer{offer_kv_dtypes, true});
  std::optional<Training> FIELD(train, Option{"--train full|lora", msg::option_fit_train()}, tag::Choices{"full lora"});
  std::string FIELD(memory, Option{"--memory SIZE", msg::option_gpu_memory()});
  MachineArgs FIELD(machine);
  ViewArgs FIELD(view);
};

struct FitResult {
  /// The model and the verdict point into it.
  std::shared_ptr<const ModelTable> table;
  std::string name;
  Model model;
  std::vector<GpuRoom> gpus;
  ModelFit fit;

  [[nodiscard]] int status() const { return fit.fits.value_or(true) ? fine : problem_found; }
};

FitResult run_fit(const Call& call, const FitArgs& args);

}  // namespace gpuready
