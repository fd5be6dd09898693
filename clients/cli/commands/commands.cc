#include "clients/cli/commands/commands.h"

namespace rollcall::cli {

Command NewProgram() {
  Command program{
      .name = "rollcall",
      .summary =
          "Tells a pipeline when a node rollout is really finished, and explains what is "
          "blocking it.",
      .examples = "  rollcall wait machinedeployment/workers -n prod\n  rollcall wait --help"};
  AddWaitCommand(program);
  AddStatusCommand(program);
  AddFleetCommand(program);
  AddPreflightCommand(program);
  AddHistoryCommand(program);
  AddSourcesCommand(program);
  AddReplayCommand(program);
  AddLagCommand(program);
  AddCapacityCommand(program);
  AddRolloutsCommand(program);
  AddWaitsCommand(program);
  AddReportCommand(program);
  AddExportCommand(program);
  AddRecordCommand(program);
  AddServeCommand(program);
  AddCollectCommand(program);
  AddNotifyCommand(program);
  AddTokenCommand(program);
  AddDbCommand(program);
  AddVersionCommand(program);
  return program;
}

}  // namespace rollcall::cli
