#include "tests/support/postgres_server.h"

#include <csignal>
#include <filesystem>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <unistd.h>

namespace rollcall::testing {
namespace {

constexpr const char* kDebianPrograms = "/usr/lib/postgresql/15/bin/";

std::string Checked(const Outcome& outcome) {
  if (outcome.code != 0) throw std::runtime_error("PostgreSQL: " + outcome.out + outcome.err);
  return std::string(absl::StripAsciiWhitespace(outcome.out));
}

}  // namespace

PostgresServer::PostgresServer() {
  std::filesystem::permissions(scratch_.Path(""), std::filesystem::perms::all);
  Checked(Process(Command("initdb", {"-D", scratch_.Path("data"), "-U", "rollcall", "-A",
                                     "scram-sha-256", "-E", "UTF8", "--no-sync", "--no-locale",
                                     "--pwfile", scratch_.Write("password", kPassword)}))
              .Finish());
  Start();
}

std::vector<std::string> PostgresServer::Command(const std::string& program,
                                                 const std::vector<std::string>& arguments) const {
  std::vector<std::string> command;
  if (geteuid() == 0)
    command = {"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups",
               "--pdeathsig=QUIT"};
  command.insert(command.end(),
                 {"env", "-C", scratch_.Path(""),
                  std::filesystem::exists(kDebianPrograms) ? kDebianPrograms + program : program});
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

void PostgresServer::Start() {
  Crash();
  process_ = std::make_unique<Process>(
      Command("postgres", {"-D", scratch_.Path("data"), "-h", "127.0.0.1", "-p", port_, "-k", ""}));
  if (!process_->Prints("ready to accept connections"))
    throw std::runtime_error("PostgreSQL did not start: " + process_->Err());
}

void PostgresServer::Crash() {
  if (process_ == nullptr) return;
  process_->Signal(SIGQUIT);
  process_->Finish();
  process_.reset();
}

std::string PostgresServer::url() const {
  return absl::StrCat("postgresql://rollcall:", kPassword, "@127.0.0.1:", port_, "/postgres");
}

std::string PostgresServer::Sql(const std::string& script) const {
  return Checked(
      Process(Command("psql", {url(), "-XAtq", "-c", "SET search_path = rollcall;" + script}))
          .Finish());
}

}  // namespace rollcall::testing
