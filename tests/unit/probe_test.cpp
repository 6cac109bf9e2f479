#include <gtest/gtest.h>

#include "base/error.hpp"
#include "probe/driver/driver.hpp"
#include "probe/guest.hpp"
#include "probe/python/python.hpp"
#include "probe/toolkit/toolkit.hpp"
#include "support.hpp"

namespace gpuready::probe_test {

DriverAnswer answer(const Strings& facts) {
  std::string output = "a stub's banner";
  for (const auto& fact : facts) output += "\r\n" + std::string(answer_mark) + fact;
  return DriverAnswer::parse({.end = ProcessResult::End::exited, .output = output});
}

TEST(ToolkitHeaders, LimitsComeFromTheConditionOverTheRightMessage) {
  Toolkit limits;
  read_compiler_limits(R"(
#if __GNUC__ > 4 || (__GNUC__ == 4 && __GNUC_MINOR__ > 9)
#error -- unsupported GNU version!
#endif
#if (__clang_major__ >= 17) || \
    (__clang_major__ < 3)
#  error -- unsupported clang version!
#endif
#if __clang_major__ > 20
#error -- unsupported Grace clang version!
)",
                       limits);
  EXPECT_EQ(limits.newest_gcc, 4);
  EXPECT_EQ(limits.newest_clang, 16);
  Toolkit patched;
  read_compiler_limits("#if __GNUC__ > 12\n//#error -- unsupported GNU version!\n", patched);
  EXPECT_FALSE(patched.newest_gcc);
}

TEST(Packages, ValuesAreReadWithoutRunningPython) {
  const char* source = "__all__ = ['cuda']\ncuda_x = 1\ncuda: Optional[str] = \"12.4\"  # built with\n";
  EXPECT_EQ(python_value(source, "cuda"), "12.4");
  EXPECT_FALSE(python_value(source, "hip"));
  EXPECT_EQ(cuda_of_tag("cu130").value().str(), "13.0");
  EXPECT_EQ(cuda_of_tag("cuda92").value().str(), "9.2");
  EXPECT_EQ(cuda_of_tag("cuda12x").value().str(), "12");
  EXPECT_FALSE(cuda_of_tag("cpu"));
  EXPECT_EQ(macro_value("/* CUDNN_MAJOR is */\n#define CUDNN_MAJOR_X 1\n#  define CUDNN_MAJOR 9\n", "CUDNN_MAJOR"),
            "9");
}

TEST(Live, DevicesJoinThoseOnTheBusByAddress) {
  Machine machine{.gpus = std::vector<Gpu>{{.address = "0000:0a:00.0"}, {.address = "0000:0b:00.0"}}};
  merge_live_answers(answer({"status 0", "device 0", "address 0000:0B:00.0", "capability 13.0"}),
                     answer({"not_loaded x"}), machine);
  ASSERT_EQ(machine.gpus.value().size(), 2);
  EXPECT_EQ(machine.gpus->at(0).offered, false);
  EXPECT_EQ(machine.gpus->at(1).offered, true);
  EXPECT_EQ(machine.gpus->at(1).capability, ComputeCapability{130});
}

TEST(Live, GpusThatShareAnAddressUnderWslStayApart) {
  Machine machine{.wsl = Wsl()};
  const auto both = answer(
      {"status 0", "device 0", "address 0000:01:00.0", "uuid GPU-a", "device 1", "address 0000:01:00.0", "uuid GPU-b"});
  merge_live_answers(both, both, machine);
  EXPECT_EQ(machine.gpus.value().size(), 2);
}

TEST(Guest, ARefusalReachesTheHostAsTheSameMessage) {
  const Message refusal("probe.python_missing", "no {path}", {{"path", verbatim("/a\nb")}});
  const std::string printed =
      answer_question(Environment({}, "/"), question_for({}),
                      [&](const Environment&, const ProbeOptions&) -> Machine { throw Error(refusal); });
  try {
    static_cast<void>(machine_in({.end = ProcessResult::End::exited, .output = "a banner\n" + printed}));
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.message(), refusal);
  }
}

TEST(Guest, PlanningChangesTheDirectoryOfThatCallAlone) {
  const Environment caller({{"HOME", "/nowhere"}}, "/usr");
  Strings directories;
  const auto examine = [&](const Environment& environment, const ProbeOptions&) {
    directories.push_back(environment.directory());
    return Machine();
  };
  answer_question(caller, question_for({.planning = true}), examine);
  answer_question(caller, question_for({}), examine);
  EXPECT_EQ(directories, (Strings{"/", "/usr"}));
}

}  // namespace gpuready::probe_test
