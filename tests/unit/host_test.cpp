#include <gtest/gtest.h>

#include <future>

#include <thread>

#include "base/error.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "host/environment.hpp"
#include "host/files/file_system.hpp"
#include "host/process/process.hpp"
#include "host/process/task.hpp"
#include "host/system.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;
using End = ProcessResult::End;

TEST(FileSystem, ARootCannotBeLeft) {
  const FileSystem files(TEST_DATA);
  EXPECT_EQ(files.real_path("/../../kernel.cu"), "/kernel.cu");
  EXPECT_FALSE(files.exists("/../CMakeLists.txt"));
  EXPECT_FALSE(files.is_file("/kernel.cu/../kernel.cu"));
  EXPECT_EQ(files.glob("/", "cuda1*.fatbin"), (Strings{"/cuda12.fatbin", "/cuda13.fatbin"}));
  EXPECT_EQ(files.read_text("/kernel.cu", 10), "__global__");
  EXPECT_THROW(static_cast<void>(files.open("/")), Error);
  EXPECT_THROW(FileSystem(TEST_DATA "/kernel.cu"), Error);
}

TEST(FileSystem, AScratchFileReadsBackWhatWasAppended) {
  const auto file = native::ScratchFile::create();
  file->append("abc");
  EXPECT_EQ(file->read(0, 1), "a");
  file->append("def");
  EXPECT_EQ(file->read(2, 4), "cdef");
}

TEST(Environment, UnknownIsNotEmpty) {
  EXPECT_FALSE(Environment().known());
  EXPECT_TRUE(Environment::current().filled("PATH"));
  const Environment environment(Environment::Variables{{"A", ""}});
  EXPECT_EQ(environment.get("A"), "");
  EXPECT_FALSE(environment.filled("A"));
}

TEST(Process, ArgumentsArriveUnchanged) {
  const Strings arguments{"two words", "", "山田太郎", "quote\"back\\", "\\\\\"", "$HOME %PATH% *"};
  Strings command{TEST_CHILD};
  append(command, arguments);
  const ProcessResult result = run_process(command, 60s);
  EXPECT_EQ(result.end, End::exited);
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(result.output, join(arguments, "|"));
}

TEST(Process, EveryBadEndIsTold) {
  EXPECT_EQ(run_process({TEST_CHILD, "hang"}, 300ms).end, End::timed_out);
  const ProcessResult crashed = run_process({TEST_CHILD, "crash"}, 60s);
  EXPECT_EQ(crashed.end, End::crashed);
  EXPECT_EQ(crashed.output, "crash");
  EXPECT_EQ(run_process({"/no/such/program"}, 1s).end, End::not_started);
  const ProcessResult flooded = run_process({TEST_CHILD, "flood"}, 500ms);
  EXPECT_EQ(flooded.end, End::timed_out);
  EXPECT_LT(flooded.output.size(), 2 * ProcessResult::output_limit);
}

TEST(SharedLibrary, LoadsOrSaysWhyNot) {
  const SharedLibrary library(on_windows ? "msvcrt.dll" : "libm.so.6");
  EXPECT_EQ(library.function<double(double)>("sqrt")(9), 3);
  EXPECT_EQ(library.function<void()>("no_such_function"), nullptr);
  EXPECT_THROW(SharedLibrary("no-such-library"), Error);
}

TEST(Task, IsGivenUpAtItsDeadline) {
  const auto release = std::make_shared<std::promise<int>>();
  Task<int> stuck([release] { return release->get_future().get(); });
  EXPECT_THROW(stuck.get(std::chrono::steady_clock::now() + 20ms), Error);
  release->set_value(5);
  EXPECT_EQ(stuck.get(std::chrono::steady_clock::now() + 60s), 5);
}

}  // namespace
}  // namespace gpuready
