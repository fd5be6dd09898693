#pragma once

#include <memory>
#include <string>

#include "tests/support/process.h"

namespace rollcall::testing {

// A real PostgreSQL of its own on loopback, which asks for a password. Under root it runs as
// nobody.
class PostgresServer {
 public:
  static constexpr const char* kPassword = "hunter2-hunter2";

  PostgresServer();
  ~PostgresServer() { Crash(); }

  // Both return once it is so. A crash leaves recovery to the next start.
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
