#pragma once

#include <functional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

namespace rollcall {

struct CopiedTable {
  std::string name;
  int64_t rows = 0;
};

// Copies the SQLite database at `path` into the empty PostgreSQL database at `url`. No service may
// be using either. It then reads every row back from both, and commits only if they are equal.
// `progress` counts each row twice: once copied and once compared.
absl::StatusOr<std::vector<CopiedTable>> CopyToPostgres(
    const std::string& path, const std::string& url,
    const std::function<void(int64_t done, int64_t total)>& progress);

}  // namespace rollcall
