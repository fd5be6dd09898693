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

// Copies all of the SQLite database at `path`, which no service may be using, into the PostgreSQL
// database at `url`, which must hold nothing. Then it reads every row back from both and compares
// them, and commits only if they are equal. `progress` counts each row twice.
absl::StatusOr<std::vector<CopiedTable>> CopyToPostgres(
    const std::string& path, const std::string& url,
    const std::function<void(int64_t done, int64_t total)>& progress);

}  // namespace rollcall
