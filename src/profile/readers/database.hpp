#pragma once

#include <functional>
#include <memory>

#include "base/text.hpp"

struct sqlite3;
struct sqlite3_value;

namespace gpuready {

/// A SQLite file, opened so that nothing is written to it or beside it. Each call throws Error if it is damaged.
class Database {
 public:
  /// The values of one row, in the order in which they were asked for. NULL reads as 0 or as empty.
  class Values {
   public:
    explicit Values(sqlite3_value** values) : values_(values) {}
    [[nodiscard]] std::int64_t operator[](int index) const;
    [[nodiscard]] std::string_view text(int index) const;
    [[nodiscard]] bool is_null(int index) const;

   private:
    sqlite3_value** values_;
  };

  explicit Database(const std::string& path);

  /// Whether there is such a table. A view does not count: it could run for ever.
  [[nodiscard]] bool has(const std::string& table) const;
  [[nodiscard]] bool has(const std::string& table, const std::string& column) const;
  /// Passes each row of `table` to `take`, if there is such a table. `columns` are separated by blanks. One that ends
  /// in `?` may be absent, and is then NULL.
  void each(const std::string& table, std::string_view columns, const std::function<void(Values)>& take) const;

 private:
  void call_on(const std::string& arguments, const std::string& source, const std::function<void(Values)>& take) const;

  std::shared_ptr<sqlite3> handle_;
  Strings tables_;
};

/// Runs SQL statements on a file that gpuready has made. Throws Error with the reason.
void change_database(const std::string& path, const std::string& script);

}  // namespace gpuready
