#include "cli/console.hpp"

#include "base/credentials.hpp"
#include "base/encoding.hpp"
#include "base/format.hpp"
#include "cli/parser.hpp"
#include "host/files/file_system.hpp"
#include "host/terminal/streams.hpp"
#include "json/stored.hpp"
#include "msg/cli.hpp"

namespace gpuready {

void Console::load_catalogue() {
  const auto typed = environment_.filled("GPUREADY_MESSAGES");
  if (!typed) return;
  try {
    catalogue_path_ = environment_.absolute(*typed);
    const auto text = FileSystem().read_text(catalogue_path_);
    if (!text) throw Error(msg::catalogue_unreadable());
    catalogue_ = Catalogue(*text);
  } catch (const Error& error) {
    throw Error(msg::bad_catalogue({.file = *typed, .reason = error.message()}));
  }
}

Call Console::start_call(const Strings& line) const {
  FrontEnd front;
  front.activity = [this](const Message& work) { log({{catalogue_.word(work) + "..."}}); };
  front.log = [this](const Message& text) { log({{text}}); };
  front.warn = [this](const Message& text) { warn(text); };
  front.say = [this](const Message& text) { say([&](TextWriter& out) { out.line({{text}}); }); };
  front.child_output = [this](Stream stream, std::string_view bytes) {
    pass_through(view.json ? Stream::error : stream, bytes);
  };
  front.show_plan = [this](const Survey& survey) { say([&](TextWriter& out) { write_plan(out, survey); }); };
  front.show_further_steps = [this](const Survey& survey, const Steps& steps) {
    say([&](TextWriter& out) { write_further_steps(out, survey, steps); });
  };
  front.show_run_to_undo = [this](const Journal& run) { say([&](TextWriter& out) { write_run_to_undo(out, run); }); };
  front.show_runs_to_clean = [this](const std::vector<Journal>& runs) {
    say([&](TextWriter& out) { write_runs_to_clean(out, runs); });
  };
  if (input_is_terminal())
    front.ask = [this](const Message& question) {
      return has(Strings{"y", "yes"}, lower(trim(prompt(question, " [y/N] "))));
    };
  front.announce_step = [this](std::size_t number, std::size_t count, const Message& summary) {
    log({{strf("[{}/{}]", number, count), Tone::strong}, {summary, Tone::strong}});
  };
  front.show_steps_taken = [this](const ChangeResult& result) {
    if (!view.json) say([&](TextWriter& out) { write_steps_taken(out, result); });
  };
  front.parse = parse_arguments;
  front.render_page = [this](const ReportResult& result, const Json& timeline) {
    return render_page(catalogue_, result, timeline);
  };
  front.render_archive = render_archive;
  Call call(environment_, line, std::move(front));
  if (!catalogue_path_.empty()) ReadLog::note(catalogue_path_);
  return call;
}

TextWriter Console::writer(Stream stream) const {
  return {catalogue_, terminal_of(environment_, stream), view.verbose};
}

std::string Console::json_text(const Json& report) const {
  return without_credentials((view.stored_messages ? report.with_messages(stored_form) : report).str(catalogue_));
}

void Console::log(std::initializer_list<TextWriter::Span> spans) const {
  TextWriter out = writer(Stream::error);
  out.line(spans);
  write_to(Stream::error, out.str());
}

std::string Console::prompt(const Message& question, const char* suffix) const {
  write_to(Stream::error, printable(catalogue_.word(question)) + suffix);
  return read_line();
}

void Console::say(const std::function<void(TextWriter&)>& write) const {
  const Stream stream = view.json ? Stream::error : Stream::output;
  TextWriter out = writer(stream);
  write(out);
  write_to(stream, out.str() + "\n");
}

}  // namespace gpuready
