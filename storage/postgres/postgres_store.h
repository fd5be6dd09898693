#pragma once

// Each `url` is a libpq connection URL, and libpq's environment variables and files apply. No error
// contains a password.

#include <functional>
#include <memory>
#include <string>

#include "rollcall/grants.h"
#include "rollcall/replication.h"
#include "rollcall/routes.h"

namespace rollcall {

bool IsPostgresUrl(absl::string_view text);

// Returns the URL without its user, password or options. INVALID_ARGUMENT if it is malformed.
absl::StatusOr<std::string> DescribePostgres(const std::string& url);

// A store, and the means to coordinate with other replicas that share it.
struct SharedStore {
  std::unique_ptr<Store> store;
  Replication* replication = nullptr;  // Owned by `store`. Null for SQLite.
};

// Opens the database as one of the replicas that share it, creating or migrating the schema as
// needed. A replica that sends no heartbeat for `lease_duration` loses its leases.
absl::StatusOr<SharedStore> OpenPostgresStore(const std::string& url,
                                              absl::Duration lease_duration = absl::Seconds(10));

// Without `create`, Rollcall must have used the database before.
absl::StatusOr<std::unique_ptr<GrantStore>> OpenPostgresGrants(const std::string& url, bool create);

// Rollcall must have used the database before.
absl::StatusOr<std::unique_ptr<RouteStore>> OpenPostgresRoutes(const std::string& url);

// Decodes every entry, and returns how many there are.
absl::StatusOr<int64_t> CheckPostgres(const std::string& url);

}  // namespace rollcall
