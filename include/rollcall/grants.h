#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>
#include <absl/time/time.h>

namespace rollcall {

// What the holder of one token, or of one client certificate name, may do.
struct Grant {
  // These numbers are on disk.
  enum class Role { kReader = 1, kCollector = 2 };

  int64_t id = 0;  // Never used twice.
  std::string name;
  std::string credential;  // "sha256:" and the token's hash, or "certificate:" and the name.
  Role role = Role::kReader;
  std::vector<std::string>
      scopes;  // A reader's SOURCE_GLOB[/NAMESPACE_GLOB], or a collector's source.
  absl::Time created;
  std::optional<absl::Time> revoked;
};

// The grants of one database. A service and the command line may have it open at once, and any
// thread may call any method.
class GrantStore {
 public:
  virtual ~GrantStore() = default;

  // ALREADY_EXISTS if a grant in force has its name or credential.
  virtual absl::Status Add(const Grant& grant) = 0;
  // NOT_FOUND if none in force has that name. It stays in the list.
  virtual absl::Status Revoke(const std::string& name, absl::Time now) = 0;

  // Every grant ever made, oldest first.
  virtual absl::StatusOr<std::vector<Grant>> List() const = 0;
  // The one in force that has this credential.
  virtual absl::StatusOr<std::optional<Grant>> Find(const std::string& credential) const = 0;
};

}  // namespace rollcall
