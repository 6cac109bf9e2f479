#include "changes/driver/driver.hpp"

#include "changes/job.hpp"
#include "config/merge.hpp"
#include "probe/driver/driver.hpp"

namespace gpuready {

void change::LoadModule::make(const Job& job) const {
  job.run_without_undo();
  require(FileSystem().exists("/sys/module/" + name), msg::module_not_loaded(name));
}

void change::DkmsAutoinstall::make(const Job& job) const { job.run_without_undo(msg::modules_stay()); }
void change::Akmods::make(const Job& job) const { job.run_without_undo(msg::modules_stay()); }
void change::MakeDkmsKey::make(const Job& job) const { job.run_without_undo(msg::key_stays()); }
void change::MakeShimKey::make(const Job& job) const { job.run_without_undo(msg::key_stays()); }
void change::ShareGpu::make(const Job& job) const { job.run_without_undo(msg::gpu_mode_stays(gpu)); }
void change::DisableMig::make(const Job& job) const { job.run_without_undo(msg::gpu_mode_stays(gpu)); }

void change::EnrollKey::make(const Job& job) const {
  require(input_is_terminal(), msg::mokutil_needs_terminal(join(job.command, " ")));
  job.run_without_undo(msg::key_stays_enrolled(path));
}

void change::BlacklistNouveau::make(const Job& job) const {
  job.ledger.record(InitramfsRecord{});
  job.ledger.edit("/etc/modprobe.d/blacklist-nouveau.conf", [](const std::string& bytes) {
    return with_lines(bytes, [](Strings& rows) {
      for (const char* line : {"blacklist nouveau", "options nouveau modeset=0"}) add_once(rows, line);
    });
  });
}

Messages change::InitramfsRecord::revert(const Job& job) const {
  (job.has_tool("update-initramfs") ? Change(UpdateInitramfs{}) : Change(Dracut{})).make(job);
  return {};
}

void change::DropLoaderDirectory::make(const Job& job) const {
  const FileSystem files;
  Strings paths = files.glob("/etc", "ld.so.conf.d/*.conf");
  paths.emplace_back("/etc/ld.so.conf");
  const auto names_it = [&](const std::string& line) {
    const std::string named(trim(before(line, "#")));
    return is_absolute(named) && files.same_file(named, directory);
  };
  job.ledger.record(LdconfigRecord{});
  for (const auto& path : paths)
    job.ledger.edit(path, [&](const std::string& bytes) { return with_lines_disabled(bytes, names_it); });
}

/// The file is examined again, so that whoever asks for this cannot have the real driver moved.
void change::DisableStub::make(const Job& job) const {
  const Context context = live_context(job.environment);
  if (!context.files.exists(path)) return;
  const auto library = locate_driver_library(context, ProcessImage(context.libraries, "", context.platform), path);
  require(library && library->kind == DriverLibrary::Kind::stub, msg::not_a_stub(path));
  job.ledger.record(LdconfigRecord{});
  // ldconfig would make the link anew from any other name of the file.
  Strings names = context.files.glob(parent_path(path), strf("{}.so*", before(file_name(path), ".so")));
  std::erase_if(names, [&](const std::string& name) { return !context.files.same_file(name, path); });
  for (const auto& name : names) job.ledger.rename(name, join_path(parent_path(name), "disabled-" + file_name(name)));
}

Messages change::LdconfigRecord::revert(const Job& job) const {
  job.run({"ldconfig"});
  return {};
}

}  // namespace gpuready
