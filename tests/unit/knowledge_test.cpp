#include <gtest/gtest.h>

#include "base/error.hpp"
#include "base/list.hpp"
#include "knowledge/compatibility.hpp"
#include "support.hpp"

namespace gpuready::knowledge_test {

/// The GPUs, of all that exist, that run `target`.
std::string runs_on(std::string_view target) {
  Strings numbers;
  for (const int gpu : {50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 103, 107, 110, 120, 121}) {
    if (target_suits(tables(), Target::parse(target).value(), {gpu})) numbers.push_back(std::to_string(gpu));
  }
  return join(numbers, " ");
}

std::vector<int> capabilities_of(std::string_view name) {
  std::vector<int> numbers;
  for (const auto& product : tables().gpus.find(name)) numbers.push_back(product.capability.number);
  return numbers;
}

/// Returns the id of the reason why the tables are refused with this entry added, or "" if they are not.
std::string fault_of_entry(const std::string& text, const std::string& id = "made-up") try {
  TableTexts texts = embedded_tables();
  texts["frameworks/" + id + ".toml"] = text;
  static_cast<void>(FrameworkTable(texts));
  return "";
} catch (const Error& error) {
  const auto* reason = first_where(error.message().arguments(), [](const auto& one) { return one.name == "reason"; });
  return (reason != nullptr ? reason->value : error.message()).id();
}

TEST(Frameworks, AFaultyEntryIsRefusedWithItsReason) {
  EXPECT_EQ(fault_of_entry("name = 'A'"), "");
  EXPECT_EQ(fault_of_entry("order = 1"), "knowledge.key_missing");
  EXPECT_EQ(fault_of_entry("name = ['A', 'B']"), "knowledge.key_is_list");
  EXPECT_EQ(fault_of_entry("name = 'A'\norder = 'last'"), "knowledge.key_not_number");
  EXPECT_EQ(fault_of_entry("name = 'A'\nwindows_until = 'now'"), "knowledge.key_not_version");
  EXPECT_EQ(fault_of_entry("name = 'A'\ntrains = 'yes'"), "knowledge.key_invalid");
  EXPECT_EQ(fault_of_entry("name = 'A'\ntrain = true"), "knowledge.key_unknown");
  EXPECT_EQ(fault_of_entry("name = 'A'\n[import]\nopen = ['libcublas']"), "knowledge.key_unknown");
  EXPECT_EQ(fault_of_entry("name = 'A'\nruns_on = 'made-up'"), "knowledge.needs_earlier_framework");
  EXPECT_EQ(fault_of_entry("name = 'A'", "A b"), "knowledge.bad_framework_id");
}

TEST(Frameworks, EachCompiledInOneHasAnAdapterAndNoOtherHas) {
  for (const auto& info : tables().frameworks.all())
    EXPECT_TRUE(contains(verify_adapter(info.id).value_or(""), "class Framework(Adapter)")) << info.id;
  EXPECT_FALSE(verify_adapter("made-up"));
}

TEST(Compatibility, TheQuickTestForFailureAgreesWithTheReason) {
  for (const auto& info : tables().frameworks.all()) {
    for (const auto& build : info.builds) {
      for (const int gpu : {30, 50, 75, 100, 103, 120}) {
        EXPECT_EQ(framework_fails(tables(), info, build.newest, build.cuda, {gpu}),
                  framework_failure(tables(), info, build.newest, build.cuda, {gpu}).has_value());
      }
    }
  }
  EXPECT_EQ(cuda_failure(tables(), {13, 0}, CudaMatch::exact, {61}).value().id(), "knowledge.cuda_dropped_gpu");
  EXPECT_EQ(cuda_failure(tables(), {12, 4}, CudaMatch::exact, {120}).value().id(), "knowledge.cuda_lacks_gpu");
  EXPECT_FALSE(cuda_failure(tables(), {12, 4}, CudaMatch::any_minor, {120}));
}

TEST(Install, TheWindowsInstallerIsGivenEachReleasesOwnParts) {
  const auto parts = [](const char* cuda) {
    return tables().install.installer_parts(Version::parse(cuda).value(), "toolkit");
  };
  EXPECT_TRUE(has(parts("12.9"), "thrust_12.9"));
  EXPECT_FALSE(has(parts("12.9"), "cccl_12.9"));
  EXPECT_TRUE(has(parts("13.5"), "cccl_13.5"));
  EXPECT_FALSE(has(parts("13.5"), "thrust_13.5"));
}

TEST(Compatibility, CubinsPtxAndSuffixesFollowNvidiasRules) {
  EXPECT_EQ(runs_on("sm_50"), "50 52");
  EXPECT_EQ(runs_on("sm_60"), "60 61");
  EXPECT_EQ(runs_on("sm_70"), "70 75");
  EXPECT_EQ(runs_on("sm_86"), "86 89");
  EXPECT_EQ(runs_on("sm_87"), "87");
  EXPECT_EQ(runs_on("sm_100"), "100 103 107");
  EXPECT_EQ(runs_on("compute_90"), "90 100 103 107 110 120 121");
  EXPECT_EQ(runs_on("compute_90a"), "90");
  EXPECT_EQ(runs_on("sm_100a"), "100");
  EXPECT_EQ(runs_on("compute_100f"), "100 103 107");
  EXPECT_EQ(runs_on("sm_103f"), "103 107");
  EXPECT_EQ(runs_on("sm_120f"), "120 121");
  EXPECT_TRUE(target_suits(tables(), Target::parse("sm_80").value(), {87}, Version{13, 2}));
}

TEST(Compatibility, DriversReportTheirCudaVersion) {
  for (const auto& [driver, cuda] : {std::pair("352.31", "7.5"),
                                     {"391.35", "9.1"},
                                     {"475.14", "11.4"},
                                     {"535.183.01", "12.2"},
                                     {"566.14", "12.7"},
                                     {"572.61", "12.8"},
                                     {"582.78", "13.0"},
                                     {"610.47", "13.3"},
                                     {"621.24", "13.5"}}) {
    EXPECT_EQ(tables().cuda.ceiling_of(version(driver)), version(cuda)) << driver;
  }
  EXPECT_FALSE(tables().cuda.ceiling_of({630}));
}

TEST(Compatibility, MinorVersionsShareAFloorFromCuda11On) {
  const auto too_old = [](const char* driver, const char* cuda,
                          DriverPlatform platform = DriverPlatform::linux_kernel) {
    return too_old_for_cuda(tables(), {version(driver), tables().cuda.ceiling_of(version(driver)), platform},
                            version(cuda));
  };
  EXPECT_FALSE(too_old("525.60.13", "12.9"));
  EXPECT_TRUE(too_old("525.53", "12.1"));
  EXPECT_TRUE(too_old("526.98", "12.1", DriverPlatform::windows));
  EXPECT_FALSE(too_old("450.80.02", "11.8"));
  EXPECT_TRUE(too_old("418.87", "10.2"));
  EXPECT_FALSE(too_old("580.65.06", "13.9"));
  EXPECT_TRUE(too_old("620.70.06", "14.0"));
  EXPECT_FALSE(too_old("700.10", "14.0"));
}

TEST(Cuda, TargetsAreASetAndNotARange) {
  const auto compiles = [](const char* cuda, int gpu) {
    return has(tables().cuda.targets_of(version(cuda)).value(), ComputeCapability{gpu});
  };
  EXPECT_TRUE(compiles("12.8", 120));
  EXPECT_FALSE(compiles("12.8", 103));
  EXPECT_FALSE(compiles("13.3", 107));
  EXPECT_TRUE(compiles("13.4", 107));
  EXPECT_TRUE(compiles("8.0", 20));
  EXPECT_FALSE(compiles("11.0", 30));
}

TEST(Cuda, LibraryNamesFollowTheRelease) {
  const auto name = [](const char* stem, const char* cuda) {
    return tables().cuda.library(stem)->soname(version(cuda)).value_or("");
  };
  EXPECT_EQ(name("libcudart", "10.1") + name("libcudart", "11.8"), "libcudart.so.10.1libcudart.so.11.0");
  EXPECT_EQ(name("libcusolver", "11.0") + name("libcusolver", "12.5"), "libcusolver.so.10libcusolver.so.11");
  EXPECT_EQ(name("libcufft", "14.0"), "");
  EXPECT_EQ(tables().cuda.cuda_behind("libcufft.so.11"), version("12.0"));
  EXPECT_EQ(tables().cuda.cuda_behind("cudart64_110.dll"), version("11.0"));
  EXPECT_FALSE(tables().cuda.cuda_behind("libcurl.so.4"));
}

TEST(Gpus, NamesAreReadAsPeopleAndNvidiaSmiSpellThem) {
  for (const auto& [name, capability] : {std::pair("rtx4090", 89),
                                         {"4090", 89},
                                         {"NVIDIA GeForce RTX 4070 Ti SUPER", 89},
                                         {"gtx1050ti", 61},
                                         {"1050 Ti", 61},
                                         {"NVIDIA GeForce GTX 1050 Ti with Max-Q Design", 61},
                                         {"GTX 670", 30},
                                         {"GTX 1650", 75},
                                         {"GTX 1660 Super", 75},
                                         {"RTX 2050", 86},
                                         {"NVIDIA GeForce RTX 3060 Laptop GPU", 86},
                                         {"RTX 5090", 120},
                                         {"RTX 5070 Ti", 120},
                                         {"Tesla T4", 75},
                                         {"Tesla V100-SXM2-16GB", 70},
                                         {"Tesla P100-PCIE-16GB", 60},
                                         {"K80", 37},
                                         {"Tesla K40", 35},
                                         {"P40", 61},
                                         {"NVIDIA A100-SXM4-80GB", 80},
                                         {"A10", 86},
                                         {"A10G", 86},
                                         {"A40", 86},
                                         {"Tesla A100", 80},
                                         {"RTX A6000", 86},
                                         {"L4", 89},
                                         {"L40S", 89},
                                         {"NVIDIA H100 80GB HBM3", 90},
                                         {"H200", 90},
                                         {"GH200", 90},
                                         {"NVIDIA GH200 480GB", 90},
                                         {"B200", 100},
                                         {"GB200", 100},
                                         {"GB300", 103},
                                         {"GB10", 121},
                                         {"DGX Spark", 121},
                                         {"Quadro RTX 6000", 75},
                                         {"Quadro RTX 8000", 75},
                                         {"NVIDIA RTX 6000 Ada Generation", 89},
                                         {"NVIDIA RTX PRO 6000 Blackwell Workstation Edition", 120},
                                         {"TITAN V", 70},
                                         {"TITAN RTX", 75},
                                         {"TITAN Xp", 61},
                                         {"GTX TITAN X", 52},
                                         {"GTX 750 Ti", 50},
                                         {"GTX 970", 52},
                                         {"GTX 1080", 61},
                                         {"GTX 580", 20},
                                         {"MX150", 61},
                                         {"GT 1030", 61},
                                         {"Jetson AGX Orin", 87}}) {
    EXPECT_EQ(capabilities_of(name), std::vector<int>{capability}) << name;
  }
  EXPECT_GT(capabilities_of("GT 730").size(), 1);
  for (const char* other : {"", "RTX", "Ti", "RTX 4091", "Radeon RX 580"})
    EXPECT_TRUE(capabilities_of(other).empty()) << other;
}

TEST(Gpus, EveryPciIdWithAnArchitectureHasItsDriverFacts) {
  for (unsigned id = 0; id <= 0xFFFF; ++id) {
    const auto capability = tables().gpus.capability_of(id);
    ASSERT_TRUE(capability ? tables().gpus.architecture(*capability) != nullptr : !tables().gpus.name_of(id)) << id;
  }
  EXPECT_EQ(tables().gpus.capability_of(0x102D), ComputeCapability{37});
  EXPECT_FALSE(tables().gpus.capability_of(0x3200));
}

}  // namespace gpuready::knowledge_test
