#pragma once

#include "clients/cli/exit_codes.h"
#include "clients/cli/flags/command.h"

namespace rollcall::cli {

// The root command, with all others under it.
Command NewProgram();

// Each function is defined, with its options struct, in the file named after the command.
void AddWaitCommand(Command& program);
void AddStatusCommand(Command& program);
void AddFleetCommand(Command& program);
void AddPreflightCommand(Command& program);
void AddHistoryCommand(Command& program);
void AddSourcesCommand(Command& program);
void AddReplayCommand(Command& program);
void AddLagCommand(Command& program);
void AddCapacityCommand(Command& program);
void AddRolloutsCommand(Command& program);
void AddWaitsCommand(Command& program);
void AddReportCommand(Command& program);
void AddExportCommand(Command& program);
void AddRecordCommand(Command& program);
void AddServeCommand(Command& program);
void AddCollectCommand(Command& program);
void AddNotifyCommand(Command& program);
void AddTokenCommand(Command& program);
void AddDbCommand(Command& program);
void AddVersionCommand(Command& program);

}  // namespace rollcall::cli
