#pragma once

// A `url` is libpq's, and its usual environment and files apply. No error has a password in it.

#include <functional>
#include <memory>
#include <string>

#include "rollcall/grants.h"
#include "rollcall/replication.h"

namespace rollcall {

bool IsPostgresUrl(absl::string_view text);

// The database without its user or password. INVALID_ARGUMENT if the URL is malformed.
absl::StatusOr<std::string> DescribePostgres(const std::string& url);

struct SharedStore {
  std::unique_ptr<Store> store;
  Replication* replication = nullptr;  // Belongs to `store`.
};

// Joins the replicas that share the database, creating or migrating its schema as needed. One that
// shows no life for `lease` loses its sources.
absl::StatusOr<SharedStore> OpenPostgresStore(const std::string& url,
                                              absl::Duration lease = absl::Seconds(10));

// Without `create`, Rollcall must have used the database before.
absl::StatusOr<std::unique_ptr<GrantStore>> OpenPostgresGrants(const std::string& url, bool create);

// Decodes every entry, and returns how many there are.
absl::StatusOr<int64_t> CheckPostgres(const std::string& url);

}  // namespace rollcall
