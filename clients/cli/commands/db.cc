#include <cstdio>

#include <absl/strings/str_format.h>
#include <unistd.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/console.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "storage/copy.h"
#include "storage/database.h"
#include "storage/sqlite/maintenance.h"

namespace rollcall::cli {
namespace {

struct CheckOptions {
  std::string database;
};

// For backup and restore.
struct BackupOptions {
  std::string database;
  std::string backup;
};

struct CopyOptions {
  std::string from;
  std::string to;
};

absl::Status CheckSqlitePaths(const BackupOptions& options) {
  if (!IsPostgresUrl(options.database) && !IsPostgresUrl(options.backup)) {
    RETURN_IF_ERROR(CheckIsPath(options.backup));
    return CheckIsPath(options.database);
  }
  return InvalidArgument(
      "this command takes SQLite files; for PostgreSQL use pg_dump and pg_restore, or migrate to "
      "it with 'rollcall db copy'");
}

// A progress bar on standard error. On a terminal it is redrawn in place. Elsewhere it prints a
// line for every 10%.
class ProgressBar {
 public:
  ~ProgressBar() {
    if (terminal_ && shown_ >= 0) std::fputc('\n', stderr);
  }

  void Show(int64_t done, int64_t total) {
    constexpr int kWidth = 40;
    const int step = terminal_ ? 1 : 10;
    const int percent = static_cast<int>(100 * done / std::max<int64_t>(total, 1)) / step * step;
    if (std::exchange(shown_, percent) == percent) return;
    absl::FPrintF(stderr, "%s%-9s [%-*s] %3d%%%s", terminal_ ? "\r" : "",
                  percent < 50 ? "copying" : "comparing", kWidth,
                  std::string(percent * kWidth / 100, '#'), percent, terminal_ ? "" : "\n");
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO) == 1;
  int shown_ = -1;
};

absl::StatusOr<int> RunBackup(const BackupOptions& options) {
  RETURN_IF_ERROR(CheckSqlitePaths(options));
  RETURN_IF_ERROR(AsInputError(BackUpDatabase(options.database, options.backup)));
  Print(Printable(absl::StrCat(options.backup, " is a verified copy of ", options.database)) +
        "\n");
  return 0;
}

absl::StatusOr<int> RunCheck(const CheckOptions& options) {
  if (!IsPostgresUrl(options.database)) RETURN_IF_ERROR(CheckIsPath(options.database));
  ASSIGN_OR_RETURN(const int64_t entries, IsPostgresUrl(options.database)
                                              ? CheckPostgres(options.database)
                                              : AsInputError(CheckDatabase(options.database)));
  Print(absl::StrCat(Printable(NameOfDatabase(options.database)),
                     " passed the check; log entries: ", entries, "\n"));
  return 0;
}

absl::StatusOr<int> RunCopy(const CopyOptions& options) {
  if (!CheckIsPath(options.from).ok() || !IsPostgresUrl(options.to))
    return InvalidArgument(
        "this command copies a SQLite file to PostgreSQL: rollcall db copy FILE "
        "postgresql://HOST/DATABASE");
  std::vector<CopiedTable> tables;
  {
    ProgressBar bar;
    ASSIGN_OR_RETURN(tables, AsInputError(CopyToPostgres(
                                 options.from, options.to,
                                 [&bar](int64_t done, int64_t total) { bar.Show(done, total); })));
  }
  for (const CopiedTable& table : tables)
    Print(absl::StrFormat("%-10s %12d rows, equal\n", table.name, table.rows));
  Print(
      Printable(absl::StrCat(NameOfDatabase(options.to), " is a complete copy of ", options.from)) +
      "\n");
  return 0;
}

absl::StatusOr<int> RunRestore(const BackupOptions& options) {
  RETURN_IF_ERROR(CheckSqlitePaths(options));
  ASSIGN_OR_RETURN(const std::string previous,
                   AsInputError(RestoreDatabase(options.backup, options.database)));
  Print(Printable(absl::StrCat(options.database, " is restored",
                               previous.empty() ? "" : "; the previous database is now in ",
                               previous)) +
        "\n");
  PrintNotice("tokens were restored too; check 'rollcall token list' before you start the service");
  return 0;
}

}  // namespace

void AddDbCommand(Command& program) {
  Command& db = program.subcommands.emplace_back(
      Command{"db", "Back up, check, restore and move a service's database"});
  {
    const auto [command, options] = AddCommand(
        db, "backup", RunBackup, "Copy the database to a new file; the service may be running",
        "  rollcall db backup monday.db --db rollcall.db");
    AddDatabase(command, options.database);
    Section(command).Operand("FILE", &options.backup, "The backup to write").required = true;
  }
  {
    const auto [command, options] = AddCommand(
        db, "check", RunCheck, "Check the database for damage; the service may be running",
        "  rollcall db check --db rollcall.db");
    AddDatabase(command, options.database);
  }
  {
    const auto [command, options] = AddCommand(
        db, "restore", RunRestore, "Replace the database with a backup; stop the service first",
        "  rollcall db restore monday.db --db rollcall.db");
    AddDatabase(command, options.database);
    Section(command).Operand("FILE", &options.backup, "The backup to restore").required = true;
  }
  {
    const auto [command, options] = AddCommand(
        db, "copy", RunCopy, "Copy a SQLite database to PostgreSQL; stop the service first",
        "  rollcall db copy rollcall.db postgresql://rollcall@db.example.com/rollcall");
    Section(command).Operand("FROM", &options.from, "The SQLite file").required = true;
    Section(command).Operand("TO", &options.to, "An empty PostgreSQL database").required = true;
  }
}

}  // namespace rollcall::cli
