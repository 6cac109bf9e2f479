#include "cli/input.hpp"

#include <algorithm>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "binary/unwrap.hpp"
#include "host/terminal/streams.hpp"
#include "transcript/scanner.hpp"

namespace gpuready {
namespace {

std::string name_of(const std::string& path) { return path == "-" ? "standard input" : path; }

/// Hands on the file's bytes, unpacked if it is compressed.
void read_content(const std::string& path, const Unwrapper::Take& take) {
  Unwrapper content(take);
  read_stream(path, [&](std::string_view chunk) { return content.feed(chunk); });
  try {
    content.finish();
  } catch (const Error& error) {
    throw Error(strf("{}: {}", name_of(path), error.what()));
  }
}

/// A later release may know more frameworks.
void drop_unknown_frameworks(const Knowledge& knowledge, Machine& machine) {
  if (!machine.python) return;
  std::erase_if(machine.python->frameworks, [&](const Framework& framework) {
    if (knowledge.frameworks.find(framework.id) != nullptr) return false;
    machine.unknowns.push_back({"the framework " + framework.id, "this gpuready does not know it"});
    return true;
  });
}

/// Takes the snapshot out of `text`, with the page that `snapshot --markdown` puts round it: their words are not the
/// user's symptoms. The line ends stay, so that quotes keep their numbers.
std::optional<Snapshot> take_snapshot(const Knowledge& knowledge, std::string& text, const std::string& path) {
  std::pair<std::size_t, std::size_t> place;
  std::optional<Snapshot> snapshot;
  try {
    snapshot = find_snapshot(text, &place);
  } catch (const Error& error) {
    throw Error(strf("{}: {}", name_of(path), error.what()));
  }
  if (!snapshot) return snapshot;
  drop_unknown_frameworks(knowledge, snapshot->machine);
  const std::size_t start = std::min(place.first, text.rfind(markdown_heading, place.first));
  const auto removed = std::string_view(text).substr(start, place.second - start);
  text.replace(start, removed.size(), std::count(removed.begin(), removed.end(), '\n'), '\n');
  return snapshot;
}

Transcript finish(Scanner& scanner, const std::string& path) {
  Transcript transcript = scanner.finish();
  if (scanner.looks_binary()) {
    throw Error(strf("{} is binary, not text. For a program or a library, use gpuready inspect", name_of(path)));
  }
  if (scanner.is_blank())
    throw Error(
        strf("{} is empty. Errors often go to standard error, so add 2>&1 where you capture them", name_of(path)));
  return transcript;
}

Transcript from_whole_text(const Knowledge& knowledge, const std::string& bytes, const std::string& path) {
  std::string text = decode_text(bytes);
  auto snapshot = take_snapshot(knowledge, text, path);
  Transcript transcript;
  if (!snapshot || !trim(text).empty()) {
    Scanner scanner(knowledge);
    scanner.feed(snapshot ? text : bytes);
    transcript = snapshot ? scanner.finish() : finish(scanner, path);
  }
  if (!snapshot) return transcript;
  return {std::move(snapshot->machine), {"a snapshot"}, std::move(transcript.symptoms), {}, snapshot->taken};
}

std::string read_input_bytes(const std::string& path) {
  std::string bytes;
  read_content(path, [&](std::string_view chunk) { return bytes.append(chunk).size() <= largest_snapshot; });
  if (bytes.size() > largest_snapshot)
    throw Error(name_of(path) + " is larger than 16 MiB, which no snapshot is. For a log, use gpuready explain");
  return bytes;
}

}  // namespace

Transcript read_transcript(const Knowledge& knowledge, const std::string& path) {
  constexpr std::size_t longest_report = 2U << 20U;
  std::string start;
  std::optional<Scanner> scanner;
  read_content(path, [&](std::string_view chunk) {
    if (scanner) {
      scanner->feed(chunk);
    } else if (start.append(chunk).size() > longest_report) {
      scanner.emplace(knowledge).feed(start);
    }
    return !scanner || !scanner->looks_binary();
  });
  if (scanner) return finish(*scanner, path);
  try {
    return from_whole_text(knowledge, start, path);
  } catch (const Error& error) {
    // A report whose snapshot is cut short may still hold a message worth explaining.
    scanner.emplace(knowledge).feed(start);
    Transcript transcript = finish(*scanner, path);
    if (transcript.symptoms.empty()) throw;
    transcript.machine.unknowns.push_back({"the snapshot in the text", error.what()});
    return transcript;
  }
}

Transcript read_machine(const Knowledge& knowledge, const std::string& path) {
  Transcript transcript = from_whole_text(knowledge, read_input_bytes(path), path);
  if (transcript.sources.empty() && transcript.symptoms.empty()) {
    throw Error(name_of(path) +
                " is not a snapshot, and holds no output that gpuready reads, such as that of nvidia-smi, nvcc -V, "
                "collect_env or pip list");
  }
  return transcript;
}

Snapshot read_snapshot(const Knowledge& knowledge, const std::string& path) {
  std::string text = decode_text(read_input_bytes(path));
  auto snapshot = take_snapshot(knowledge, text, path);
  if (!snapshot) throw Error(name_of(path) + " is not a snapshot. Make one with: gpuready snapshot -o FILE");
  return std::move(*snapshot);
}

}  // namespace gpuready
