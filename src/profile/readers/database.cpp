#include "profile/readers/database.hpp"

#include <sqlite3.h>
#include <exception>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/list.hpp"
#include "host/system.hpp"
#include "msg/profile.hpp"

namespace gpuready {
namespace {

struct Call {
  const std::function<void(Database::Values)>& take;
  std::exception_ptr failure;
};

void step(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  auto* call = static_cast<Call*>(sqlite3_user_data(context));
  try {
    call->take(Database::Values(values));
  } catch (...) {
    call->failure = std::current_exception();
    sqlite3_result_error(context, "stopped", -1);
  }
}

std::string uri_of(const std::string& path) {
  std::string uri = on_windows && !path.starts_with('/') ? "file:///" : "file://";
  for (const char c : path) uri += contains("%?#", {&c, 1}) ? strf("%{:02X}", static_cast<int>(c)) : std::string(1, c);
  return uri + "?immutable=1";
}

}  // namespace

std::int64_t Database::Values::operator[](int index) const { return sqlite3_value_int64(values_[index]); }

std::string_view Database::Values::text(int index) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(values_[index]));
  return text == nullptr ? "" : text;
}

bool Database::Values::is_null(int index) const { return sqlite3_value_type(values_[index]) == SQLITE_NULL; }

Database::Database(const std::string& path) {
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(uri_of(path).c_str(), &handle,
                                     SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle, sqlite3_close);
  if (status != SQLITE_OK) throw Error(verbatim(sqlite3_errstr(status)));
  sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  call_on("name", "sqlite_master WHERE type = 'table' AND rootpage > 0",
          [&](Values row) { tables_.emplace_back(row.text(0)); });
}

bool Database::has(const std::string& table) const { return gpuready::has(tables_, table); }

bool Database::has(const std::string& table, const std::string& column) const {
  bool found = false;
  if (has(table))
    call_on("name", strf("pragma_table_info('{}')", table),
            [&](Values row) { found = found || row.text(0) == column; });
  return found;
}

void Database::each(const std::string& table, std::string_view columns, const std::function<void(Values)>& take) const {
  if (!has(table)) return;
  Strings arguments;
  for (const auto& column : words(columns)) {
    const std::string name(trim(column, "?"));
    const bool present = has(table, name);
    if (!present && name == column) throw Error(msg::database_lacks_column({.column = name, .table = table}));
    arguments.push_back(present ? "[" + name + "]" : "NULL");
  }
  call_on(join(arguments, ","), table, take);
}

// Rows come through an aggregate function, which spares SQLite a return to the caller for each row and each column.
void Database::call_on(const std::string& arguments, const std::string& source,
                       const std::function<void(Values)>& take) const {
  Call call{take, nullptr};
  sqlite3_create_function(handle_.get(), "take", -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, &call, nullptr, step,
                          [](sqlite3_context*) {});
  const int status = sqlite3_exec(handle_.get(), strf("SELECT take({}) FROM {}", arguments, source).c_str(), nullptr,
                                  nullptr, nullptr);
  if (call.failure) std::rethrow_exception(call.failure);
  if (status != SQLITE_OK) throw Error(msg::database_damaged(sqlite3_errmsg(handle_.get())));
}

void change_database(const std::string& path, const std::string& script) {
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &handle, SQLITE_OPEN_READWRITE, nullptr);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> owner(handle, sqlite3_close);
  if (status != SQLITE_OK || sqlite3_exec(handle, script.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
    throw Error(verbatim(sqlite3_errmsg(handle)));
}

}  // namespace gpuready
