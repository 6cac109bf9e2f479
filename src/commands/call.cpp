#include "commands/call.hpp"

#include "changes/tools.hpp"
#include "host/files/file_system.hpp"
#include "probe/probe.hpp"

namespace gpuready {

constexpr Step::Where this_system = on_windows ? Step::Where::windows : Step::Where::linux_system;

Call::Call(Environment variables, Strings line, FrontEnd callbacks)
    : environment(std::move(variables)),
      command_line(std::move(line)),
      front(std::move(callbacks)),
      knowledge(load_knowledge(environment)) {}

SharedSituation Call::situation_of(Machine machine) const {
  struct Owner {
    Owner(std::shared_ptr<const Knowledge> shared, Machine found)
        : tables(std::move(shared)), facts(std::move(found)) {}
    std::shared_ptr<const Knowledge> tables;
    Machine facts;
    Situation situation{*tables, facts};
  };
  const auto owner = std::make_shared<Owner>(knowledge, std::move(machine));
  return {owner, &owner->situation};
}

std::string Call::line_to_type(const Strings& arguments) const {
  const FileSystem files(environment);
  const std::string own = files.real_path(own_program()).value_or(own_program());
  const auto on_path = find_tool(environment, "gpuready");
  Strings command{on_path && files.same_file(*on_path, own) ? "gpuready" : native_path(own)};
  append(command, arguments);
  return format_command(command, this_system);
}

void Call::show_command(const Strings& command) const { front.log(verbatim(format_command(command, this_system))); }

}  // namespace gpuready
