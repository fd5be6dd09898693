#include <cstdio>

#include <absl/strings/str_format.h>
#include <unistd.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/output/console.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "storage/copy.h"
#include "storage/database.h"
#include "storage/sqlite/maintenance.h"

namespace rollcall::cli {
namespace {

absl::Status CheckAreFiles(const Flags& flags) {
  if (!IsPostgresUrl(flags.database) && !IsPostgresUrl(flags.operand)) {
    RETURN_IF_ERROR(CheckIsPath(flags.operand));
    return CheckIsPath(flags.database);
  }
  return InvalidArgument(
      "this is for SQLite files; for PostgreSQL use pg_dump and pg_restore, or 'rollcall db copy' "
      "to move there");
}

// On standard error: redrawn on a terminal, and elsewhere a line for each tenth.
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

}  // namespace

absl::StatusOr<int> RunBackup(const Flags& flags) {
  RETURN_IF_ERROR(CheckAreFiles(flags));
  RETURN_IF_ERROR(AsInputError(BackUpDatabase(flags.database, flags.operand)));
  Print(Printable(absl::StrCat(flags.operand, " is a checked copy of ", flags.database)) + "\n");
  return 0;
}

absl::StatusOr<int> RunCheck(const Flags& flags) {
  if (!IsPostgresUrl(flags.database)) RETURN_IF_ERROR(CheckIsPath(flags.database));
  ASSIGN_OR_RETURN(const int64_t entries, IsPostgresUrl(flags.database)
                                              ? CheckPostgres(flags.database)
                                              : AsInputError(CheckDatabase(flags.database)));
  Print(absl::StrCat(Printable(NameOfDatabase(flags.database)),
                     " is sound; entries in its log: ", entries, "\n"));
  return 0;
}

absl::StatusOr<int> RunCopy(const Flags& flags) {
  if (!CheckIsPath(flags.operand).ok() || !IsPostgresUrl(flags.database))
    return InvalidArgument(
        "this copies a SQLite file to PostgreSQL: rollcall db copy FILE "
        "postgresql://HOST/DATABASE");
  std::vector<CopiedTable> tables;
  {
    ProgressBar bar;
    ASSIGN_OR_RETURN(tables, AsInputError(CopyToPostgres(
                                 flags.operand, flags.database,
                                 [&bar](int64_t done, int64_t total) { bar.Show(done, total); })));
  }
  for (const CopiedTable& table : tables)
    Print(absl::StrFormat("%-10s %12d rows, equal\n", table.name, table.rows));
  Print(Printable(absl::StrCat(NameOfDatabase(flags.database), " has all of ", flags.operand)) +
        "\n");
  return 0;
}

absl::StatusOr<int> RunRestore(const Flags& flags) {
  RETURN_IF_ERROR(CheckAreFiles(flags));
  ASSIGN_OR_RETURN(const std::string aside,
                   AsInputError(RestoreDatabase(flags.operand, flags.database)));
  Print(Printable(absl::StrCat(flags.database, " is restored",
                               aside.empty() ? "" : "; what it held is now in ", aside)) +
        "\n");
  PrintNotice(
      "tokens are as they were at the backup; check 'rollcall token list' before you serve");
  return 0;
}

}  // namespace rollcall::cli
