#pragma once

#include <array>
#include <memory>
#include <string>

#include "storage/database.h"
#include "tests/support/postgres_server.h"

namespace rollcall::testing {

// A new database of either kind.
class AnyDatabase {
 public:
  enum Kind { kSqlite, kPostgres };
  static constexpr std::array kAll = {kSqlite, kPostgres};
  // For INSTANTIATE_TEST_SUITE_P.
  struct NameOf {
    template <typename Test>
    std::string operator()(const Test& test) const {
      return test.param == kSqlite ? "Sqlite" : "Postgres";
    }
  };

  explicit AnyDatabase(Kind kind)
      : postgres_(kind == kPostgres ? std::make_unique<PostgresServer>() : nullptr) {}

  // The value for --db.
  std::string name() const {
    return postgres_ != nullptr ? postgres_->url() : scratch_.Path("rollcall.db");
  }
  SharedStore Open() const { return Must(OpenStore(name())); }
  std::unique_ptr<GrantStore> OpenGrants() const {
    return Must(rollcall::OpenGrants(name(), /*create=*/true));
  }
  // Null for SQLite.
  PostgresServer* postgres() const { return postgres_.get(); }

 private:
  Scratch scratch_;
  std::unique_ptr<PostgresServer> postgres_;
};

}  // namespace rollcall::testing
