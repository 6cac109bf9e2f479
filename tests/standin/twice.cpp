// Makes several calls in one process, as a second front end would: standin_twice --calls FILE.
// FILE holds a JSON list of {"arguments", "variables", "directory"}. With any other arguments this is gpuready, which
// starts itself for some of its work.
#include <cstdlib>

#include "base/format.hpp"
#include "cli/dispatch.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "json/stored.hpp"

namespace gpuready {
namespace {

/// Ends each call's output, on both streams, with its status. Returns 1 if a call has changed the process.
int make_calls(const Environment& own, const std::string& file) {
  const Json calls = Json::parse(FileSystem().read_text(own.absolute(file)).value_or(""));
  for (const Json& call : calls.items()) {
    const Environment environment(member_of<Environment::Variables>(call, "variables"), call["directory"].text());
    const int status = run_command_line(environment, member_of<Strings>(call, "arguments"));
    for (const Stream stream : {Stream::output, Stream::error}) write_to(stream, strf("@status {}\n", status));
    const Environment now = Environment::of_process();
    if (now.entries() != own.entries() || now.directory() != own.directory()) return 1;
  }
  return 0;
}

}  // namespace
}  // namespace gpuready

int main(int count, char** values) {
  using namespace gpuready;
  const Strings arguments = program_arguments(count, values);
  const Environment own = Environment::of_process();
  const bool several = arguments.size() == 2 && arguments[0] == "--calls";
  std::_Exit(several ? make_calls(own, arguments[1]) : run_command_line(own, arguments));
}
