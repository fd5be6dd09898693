#pragma once

#include <memory>
#include <string>

#include "tests/support/process.h"

namespace rollcall::testing {

// A private PostgreSQL server on loopback, which requires a password. If the test runs as root, the
// server runs as user "nobody".
class PostgresServer {
 public:
  static constexpr const char* kPassword = "hunter2-hunter2";

  PostgresServer();
  ~PostgresServer() { Crash(); }

  // Both block until done. Start() first crashes a running server. Recovery runs at the next start.
  void Start();
  void Crash();

  std::string url() const;
  // Runs psql, and returns what it prints.
  std::string Sql(const std::string& script) const;

 private:
  std::vector<std::string> Command(const std::string& program,
                                   const std::vector<std::string>& arguments) const;

  Scratch scratch_;
  std::string port_ = std::to_string(FreePort());
  std::unique_ptr<Process> process_;
};

}  // namespace rollcall::testing
