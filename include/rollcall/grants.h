#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace rollcall {

// The role and scopes given to one token, or to one client certificate name.
struct Grant {
  // These values are stored in the database.
  enum class Role { kReader = 1, kCollector = 2, kAdmin = 3 };

  int64_t id = 0;  // Never reused.
  std::string name;
  std::string credential;  // "sha256:" and the token's hash, or "certificate:" and the name.
  Role role = Role::kReader;
  // For a reader, SOURCE_GLOB[/NAMESPACE_GLOB] patterns. For a collector, its one source. An admin
  // has none.
  std::vector<std::string> scopes;
  absl::Time created;
  std::optional<absl::Time> revoked;
  absl::Time expires = absl::InfiniteFuture();
};

// The grants in one database. A service and the command line may have it open at the same time.
// Thread-safe. A grant is active until it is revoked, even if it has expired.
class GrantStore {
 public:
  virtual ~GrantStore() = default;

  // Returns ALREADY_EXISTS if an active grant has the same name or credential.
  virtual absl::Status Add(const Grant& grant) = 0;
  // Returns NOT_FOUND if no active grant has this name. List() still returns a revoked grant.
  virtual absl::Status Revoke(const std::string& name, absl::Time now) = 0;

  // Returns all grants, including revoked ones, oldest first.
  virtual absl::StatusOr<std::vector<Grant>> List() const = 0;
  // Returns the active grant with this credential, if there is one.
  virtual absl::StatusOr<std::optional<Grant>> Find(const std::string& credential) const = 0;
};

}  // namespace rollcall
