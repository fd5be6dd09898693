#include "clients/cli/commands/commands.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/console.h"

namespace rollcall::cli {
namespace {

struct VersionOptions {
  OutputFlags output;
};

absl::StatusOr<int> RunVersion(const VersionOptions& options) {
  Print(options.output.json() ? "{\"version\":\"" ROLLCALL_VERSION "\"}\n"
                              : "rollcall " ROLLCALL_VERSION "\n");
  return 0;
}

}  // namespace

void AddVersionCommand(Command& program) {
  const auto [command, options] = AddCommand(program, "version", RunVersion,
                                             "Print this program's version", "  rollcall version");
  options.output.AddTo(command);
}

}  // namespace rollcall::cli
