#include "apply/worker.hpp"

#include "apply/elevated.hpp"
#include "apply/exchange.hpp"
#include "apply/packages.hpp"
#include "apply/perform.hpp"
#include "apply/tools.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "base/path.hpp"
#include "config/node.hpp"
#include "host/files/directories.hpp"
#include "host/files/disk.hpp"
#include "host/files/file_system.hpp"
#include "host/system.hpp"
#include "host/terminal/streams.hpp"
#include "host/windows/protection.hpp"
#include "json/json.hpp"
#include "machine/python/workplace.hpp"
#include "probe/guest.hpp"
#include "remote/site.hpp"

namespace gpuready {
namespace {

constexpr std::string_view receipt_mark = "@gpuready receipt ";

/// wsl.exe and the consent prompt each read a command line their own way, so a word holds no quote or line end, and is
/// never empty.
std::string packed(const std::string& word) {
  std::string text = word.empty() ? "%" : "";
  for (const char c : word)
    text += static_cast<unsigned char>(c) <= ' ' || contains("%\"\\", {&c, 1}) ? strf("%{:02x}", static_cast<int>(c))
                                                                               : std::string{c};
  return text;
}

std::string unpacked(std::string_view text) { return text == "%" ? "" : percent_decoded(text); }

void carry_out_one(const Knowledge& knowledge, const Order& order, Ledger& ledger, Receipt& receipt) {
  if (!order.change) {
    if (order.action == WorkerAction::fetch) fetch_for_revert(ledger);
    if (order.action == WorkerAction::revert) append(receipt.left, revert(ledger));
    if (order.action == WorkerAction::clean) delete_kept_files(ledger);
    if (order.action == WorkerAction::clean) delete_kept_packages(ledger);
    return;
  }
  const Job job{knowledge, *order.change, ledger};
  if (order.action == WorkerAction::make) perform(job);
  if (order.action == WorkerAction::fetch) receipt.fetched = fetch(job);
  if (order.action == WorkerAction::commit) commit(job);
  receipt.kept += kept_size(ledger) + kept_packages_size(ledger);
}

Receipt carry_out(const Knowledge& knowledge, bool administrator, const std::string& run,
                  const std::vector<Order>& orders) {
  Receipt receipt;
  try {
    if (administrator) make_files_public();
    // Two users' runs must not change the system at once.
    const auto lock = administrator ? try_lock(join_path(own_state(true), "lock")) : nullptr;
    require(lock || !administrator, "another gpuready is changing this system; wait for it to end");
    for (const auto& order : orders) {
      Ledger ledger(administrator, run, order.step);
      if (order.change)
        require(order.change->needs_administrator() == administrator,
                order.change->words().front() + " is not done by these hands");
      require(!administrator || (order.action != WorkerAction::fetch && order.action != WorkerAction::commit),
              "these are not the arguments of a change");
      carry_out_one(knowledge, order, ledger, receipt);
      ++receipt.done;
    }
  } catch (const std::exception& error) {
    receipt.error = error.what();
  }
  return receipt;
}

/// The administrator's own child prints in a window of its own, so it leaves its answer here.
std::string receipt_file() { return join_path(administrator_directory(), "receipt"); }

ProcessResult elevate(Strings command) {
  if (on_windows) {
    require_protected(administrator_directory());
    const auto earlier = read_whole(receipt_file());
    ProcessResult result = run_elevated(command);
    if (const auto answer = read_whole(receipt_file()); answer != earlier) result.output = answer.value_or("");
    return result;
  }
  require(
      find_tool("sudo").has_value(),
      "this step needs root, and there is no sudo. Run gpuready as root, or give --user for a plan that needs none");
  command.insert(command.begin(), {"sudo", input_is_terminal() ? "--" : "--non-interactive"});
  return try_tool(command, {.captures = true, .outlives = true});
}

std::vector<Order> orders_in(const Strings& arguments) {
  std::vector<Order> orders;
  for (std::size_t at = 0; at < arguments.size();) {
    // STEP:COUNT, and :ACTION for one that neither makes nor reverts a change
    const Strings head = split(arguments[at++] + "::", ":");
    const auto step = leading_number(head[0]);
    const auto count = parse_number(head[1]);
    const int action =
        leading_number(head[2]).value_or(static_cast<int>(count == 0U ? WorkerAction::revert : WorkerAction::make));
    require(step && count && *count <= arguments.size() - at && action <= static_cast<int>(WorkerAction::clean),
            "these are not the arguments of a change");
    Strings words;
    while (words.size() < *count) words.push_back(unpacked(arguments[at++]));
    orders.push_back({*step, static_cast<WorkerAction>(action),
                      words.empty() ? std::nullopt : std::optional(Change::from_words(words))});
  }
  return orders;
}

/// Whatever the caller has set, the administrator runs the system's own programs.
void take_up_place(bool administrator) {
  if (administrator && !on_windows) {
    set_variable("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    disk::enter("/");
  } else if (administrator) {
    use_system_environment();
  } else {
    take_variables_from_shell();
    disk::make_directories(join_path(home_directory(), guest_project));
    disk::enter(join_path(home_directory(), guest_project));
  }
}

}  // namespace

bool Hands::ask_each_time() const { return on_windows && administrator && distribution.empty() && !is_administrator(); }

Receipt hand_over(const Knowledge& knowledge, const Hands& hands, const std::string& run,
                  const std::vector<Order>& orders) try {
  const bool here = hands.distribution.empty();
  if (here && !hands.administrator) return carry_out(knowledge, false, run, orders);
  if (here && is_administrator()) return carry_out(Knowledge(), true, run, orders);
  Strings command = here ? Strings{FileSystem().real_path(own_program()).value_or(own_program())}
                         : Site(hands.distribution, std::chrono::minutes(2)).own_command(hands.administrator);
  append(command, {std::string(worker_argument), hands.administrator ? "administrator" : "user", run});
  for (const auto& order : orders) {
    const Strings words = order.change ? order.change->words() : Strings();
    command.push_back(strf("{}:{}", order.step, words.size()));
    if (order.action != WorkerAction::make && order.action != WorkerAction::revert)
      command.back() += strf(":{}", static_cast<int>(order.action));
    for (const auto& word : words) command.push_back(packed(word));
  }
  const ProcessResult result = here ? elevate(command) : run_attached(command, {.captures = true});
  const Node answer = json_or_absent(after(result.output, receipt_mark));
  if (!answer)
    return {.error = strf(
                "{}: {}",
                here ? "an administrator's rights were not given" : "gpuready did not run in " + hands.distribution,
                complaint_of(result))};
  return {std::min<std::size_t>(parse_number(answer["done"].value).value_or(0), orders.size()), answer["error"].value,
          answer["left"].texts(), answer["fetched"].is_true(), parse_number(answer["kept"].value).value_or(0)};
} catch (const Error& error) {
  return {.error = error.what()};
}

std::string work_as_told(const Strings& arguments) {
  const bool administrator = !arguments.empty() && arguments[0] == "administrator";
  Receipt receipt;
  try {
    require(arguments.size() > 2 && (!administrator || is_administrator()),
            "these are not the arguments of a change, or this is not the administrator");
    const auto orders = orders_in({arguments.begin() + 2, arguments.end()});
    take_up_place(administrator);
    receipt = carry_out(Knowledge(), administrator, arguments[1], orders);
  } catch (const Error& error) {
    receipt.error = error.what();
  }
  // The time tells this answer from an earlier one.
  std::string answer = std::string(receipt_mark) + Json::object({{"done", std::uint64_t{receipt.done}},
                                                                 {"error", receipt.error},
                                                                 {"left", receipt.left},
                                                                 {"fetched", receipt.fetched},
                                                                 {"kept", receipt.kept},
                                                                 {"at", utc_now()}})
                                                       .str();
  if (on_windows && administrator && FileSystem().is_directory(administrator_directory()) &&
      why_unprotected(administrator_directory()).empty() && why_unprotected(receipt_file()).empty())
    write_file(receipt_file(), answer);
  return answer;
}

}  // namespace gpuready
