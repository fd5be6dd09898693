#include "clients/cli/commands/commands.h"
#include "clients/cli/output/console.h"

namespace rollcall::cli {

absl::StatusOr<int> RunVersion(const Flags& flags) {
  Print(flags.json() ? "{\"version\":\"" ROLLCALL_VERSION "\"}\n"
                     : "rollcall " ROLLCALL_VERSION "\n");
  return 0;
}

}  // namespace rollcall::cli
