#include "clients/cli/commands/commands.h"
#include "clients/cli/output/console.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "storage/sqlite/maintenance.h"

namespace rollcall::cli {

absl::StatusOr<int> RunBackup(const Flags& flags) {
  RETURN_IF_ERROR(BackUpDatabase(flags.database, flags.operand));
  Print(Printable(absl::StrCat(flags.operand, " is a checked copy of ", flags.database)) + "\n");
  return 0;
}

absl::StatusOr<int> RunCheck(const Flags& flags) {
  ASSIGN_OR_RETURN(const int64_t entries, CheckDatabase(flags.database));
  Print(absl::StrCat(Printable(flags.database), " is sound; entries in its log: ", entries, "\n"));
  return 0;
}

absl::StatusOr<int> RunRestore(const Flags& flags) {
  ASSIGN_OR_RETURN(const std::string aside, RestoreDatabase(flags.operand, flags.database));
  Print(Printable(absl::StrCat(flags.database, " is restored",
                               aside.empty() ? "" : "; what it held is now in ", aside)) +
        "\n");
  Complain("tokens are as they were at the backup; check 'rollcall token list' before you serve");
  return 0;
}

}  // namespace rollcall::cli
