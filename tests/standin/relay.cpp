// Stands in for wsl.exe, dism.exe, an installer and the like under Wine, which cannot pass a Linux program's output on.
// It writes its own path and its arguments to a file NUMBER.request in the directory STANDIN_RELAY. The test answers in
// NUMBER.reply: a status, a line end, and the output.
#include <chrono>
#include <thread>

#include "base/text.hpp"
#include "host/environment.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "host/terminal/streams.hpp"

int main(int count, char** values) {
  using namespace gpuready;
  const Environment environment = Environment::of_process();
  const std::string directory = environment.absolute(environment.get("STANDIN_RELAY").value_or(""));
  const std::string stem =
      directory + "/" + std::to_string(std::chrono::system_clock::now().time_since_epoch().count());
  const std::string reply = stem + ".reply";
  write_file(stem + ".request", own_program() + "\n" + join(program_arguments(count, values), "\n"));
  const FileSystem files;
  while (!files.exists(reply)) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  const std::string answer = files.read_bytes(reply, 1U << 24U).value_or("");
  pass_through(Stream::output, after(answer, "\n"));
  return std::stoi(answer);
}
