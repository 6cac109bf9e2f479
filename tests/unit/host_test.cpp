#include <gtest/gtest.h>

#include <csignal>
#include <future>

#include "base/error.hpp"
#include "base/list.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_identity.hpp"
#include "host/files/file_system.hpp"
#include "host/files/scratch_directory.hpp"
#include "host/process/interrupts.hpp"
#include "host/process/process.hpp"
#include "host/process/task.hpp"
#include "host/terminal/streams.hpp"
#include "remote/command_runner.hpp"

namespace gpuready::host_test {

using namespace std::chrono_literals;
using End = ProcessResult::End;

ProcessResult run_for(const Strings& command, std::chrono::milliseconds limit) {
  return run_process(Environment::of_process(), command, {.time_limit = limit});
}

TEST(FileSystem, ARootCannotBeLeft) {
  const FileSystem files(Environment(), TEST_DATA);
  EXPECT_EQ(files.real_path("/../../kernel.cu"), "/kernel.cu");
  EXPECT_FALSE(files.exists("/../CMakeLists.txt"));
  EXPECT_FALSE(files.is_file("/kernel.cu/../kernel.cu"));
  EXPECT_EQ(files.glob("/", "cuda1*.fatbin"), (Strings{"/cuda12.fatbin", "/cuda13.fatbin"}));
  EXPECT_EQ(files.read_text("/kernel.cu", 10), "__global__");
  EXPECT_THROW(static_cast<void>(files.open("/")), Error);
  EXPECT_THROW(FileSystem(Environment(), TEST_DATA "/kernel.cu"), Error);
}

TEST(FileSystem, AScratchFileReadsBackWhatWasAppended) {
  const auto file = native::ScratchFile::create(Environment::of_process());
  file->append("abc");
  EXPECT_EQ(file->read(0, 1), "a");
  file->append("def");
  EXPECT_EQ(file->read(2, 4), "cdef");
}

TEST(Environment, UnknownIsNotEmpty) {
  EXPECT_FALSE(Environment().known());
  EXPECT_TRUE(Environment::of_process().filled("PATH"));
  const Environment environment(Environment::Variables{{"A", ""}}, "/");
  EXPECT_EQ(environment.get("A"), "");
  EXPECT_FALSE(environment.filled("A"));
}

TEST(Environment, ACopyChangesAloneAndOnlyWindowsIgnoresCase) {
  const Environment first({{"Path", "a"}}, "C:/one");
  const Environment second = first.with({"PATH=b=c", "=C:=d", "junk"});
  EXPECT_EQ(first.entries(), Strings{"Path=a"});
  EXPECT_EQ(second.entries(), on_windows ? (Strings{"=C:=d", "Path=b=c"}) : (Strings{"=C:=d", "PATH=b=c", "Path=a"}));
  EXPECT_EQ(first.get("path").has_value(), on_windows);
  EXPECT_EQ(first.absolute("x/y"), "C:/one/x/y");
}

TEST(FileSystem, ARelativePathNeverStartsFromTheDirectoryOfTheProcess) {
  const Environment data = Environment::of_process().in_directory(TEST_DATA);
  EXPECT_TRUE(FileSystem(data).is_file("kernel.cu"));
  EXPECT_TRUE(FileSystem(data).exists("kernel.cu"));
  EXPECT_EQ(FileSystem(data).real_path("./kernel.cu"), data.absolute("kernel.cu"));
  EXPECT_FALSE(FileSystem().is_directory("."));
  EXPECT_FALSE(FileSystem().real_path("."));
  EXPECT_THROW(write_file("relative", ""), FileError);
  EXPECT_THROW(disk::Output("relative"), FileError);
  EXPECT_THROW(disk::make_directories("relative"), FileError);
  EXPECT_THROW(disk::remove("relative"), FileError);
}

TEST(ReadLog, HoldsOnlyWhatWasReadInItsTime) {
  const ReadLog earlier;
  ASSERT_TRUE(FileSystem().read_bytes(TEST_DATA "/kernel.cu", 1));
  EXPECT_TRUE(has(earlier.paths(), TEST_DATA "/kernel.cu"));
  EXPECT_FALSE(has(ReadLog().paths(), TEST_DATA "/kernel.cu"));
}

TEST(Process, TheChildGetsTheEnvironmentAndIsFoundOnItsPath) {
  const Environment own = Environment::of_process();
  const ScratchDirectory scratch(own);
  const Environment other = own.with({"MARK=山 1", "PATH=" + parent_path(TEST_CHILD)}).in_directory(scratch.path());
  const Strings command{file_name(TEST_CHILD), "show", "MARK"};
  EXPECT_EQ(run_process(other, command, {}).errors, "山 1 in " + other.directory());
  EXPECT_EQ(run_for({TEST_CHILD, "show", "MARK"}, 60s).errors, "unset in " + own.directory());
  EXPECT_TRUE(run_process(other.with({"PATH=/nowhere"}), command, {}).not_found);
  EXPECT_EQ(run_process(other.in_directory("absent"), command, {}).end, End::not_started);
}

TEST(Process, OutputIsStreamedOrReturned) {
  const Environment own = Environment::of_process();
  std::map<Stream, std::string> seen;
  const ProcessOptions streamed{.io = ChildIo::stream,
                                .on_output = [&](Stream stream, std::string_view bytes) { seen[stream] += bytes; }};
  EXPECT_EQ(run_process(own, {TEST_CHILD, "show", "NO_SUCH"}, streamed).shell_status("child"), 7);
  EXPECT_EQ(seen[Stream::output], "show|NO_SUCH");
  EXPECT_EQ(seen[Stream::error], "unset in " + own.directory());
  EXPECT_EQ(run_process(own, {"no-such-program"}, streamed).shell_status("child"), std::nullopt);
  EXPECT_EQ(run_process(own, {TEST_CHILD, "a"}, {.io = ChildIo::capture_output}).output, "a");
}

TEST(Process, AnInterruptEndsChildrenOnlyWhileItIsCaught) {
  const auto earlier = std::signal(SIGTERM, SIG_DFL);
  {
    const CatchInterrupts catching;
    std::raise(SIGTERM);
    EXPECT_TRUE(CatchInterrupts::caught());
    EXPECT_EQ(run_for({TEST_CHILD, "hang"}, 1h).end, End::timed_out);
  }
  EXPECT_FALSE(CatchInterrupts::caught());
  EXPECT_EQ(std::signal(SIGTERM, earlier), SIG_DFL);
}

TEST(Wsl, ItsOwnLinesAreDecodedAndTheCommandsAreNot) {
  using namespace std::string_literals;
  EXPECT_EQ(decode_wsl_output("\x71\x5C\r\0\n\0/mnt/山\n"s), "山\n/mnt/山\n");
  EXPECT_EQ(decode_wsl_output("山\r\n"), "山\r\n");
  EXPECT_EQ(describe_failure({End::exited, 1, {}, "n\0o\0\r\0\n\0"s}), verbatim("no"));
  EXPECT_EQ(describe_failure({End::exited, 1}).id(), "remote.ended_with_status");
}

TEST(Process, ArgumentsArriveUnchanged) {
  const Strings arguments{"two words", "", "山田太郎", "quote\"back\\", "\\\\\"", "$HOME %PATH% *"};
  Strings command{TEST_CHILD};
  append(command, arguments);
  const ProcessResult result = run_for(command, 60s);
  EXPECT_EQ(result.end, End::exited);
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(result.output, join(arguments, "|"));
}

TEST(Process, EveryBadEndIsReported) {
  EXPECT_EQ(run_for({TEST_CHILD, "hang"}, 300ms).end, End::timed_out);
  const ProcessResult crashed = run_for({TEST_CHILD, "crash"}, 60s);
  EXPECT_EQ(crashed.end, End::crashed);
  EXPECT_EQ(crashed.output, "crash");
  EXPECT_EQ(run_for({"/no/such/program"}, 1s).end, End::not_started);
  const ProcessResult flooded = run_for({TEST_CHILD, "flood"}, 500ms);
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

}  // namespace gpuready::host_test
