#include <csignal>
#include <cstdio>
#include <new>

#include <absl/synchronization/mutex.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/flags/parse.h"
#include "clients/cli/output/console.h"
#include "clients/cpp/channel.h"
#include "services/common/status_macros.h"

// jemalloc's settings. The background thread returns freed memory to the system even when idle.
// NOLINTNEXTLINE(readability-identifier-naming)
const char* malloc_conf = "narenas:2,background_thread:true,max_background_threads:1";

namespace rollcall::cli {
namespace {

void SetUpLogging(const Command& command) {
  SilenceGrpcLog();
  spdlog::set_default_logger(spdlog::stderr_logger_mt("rollcall"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  // Client commands log only errors, since the verdict already has the same information.
  spdlog::set_level(command.is_daemon || command.verbose ? spdlog::level::info
                                                         : spdlog::level::err);
}

absl::StatusOr<int> Run(std::string_view path, std::vector<std::string> arguments) {
  const Command program = NewProgram();
  const char* name = path.ends_with("kubectl-rollcall") ? "kubectl rollcall" : "rollcall";
  ASSIGN_OR_RETURN(const Invocation invocation,
                   ParseCommandLine(program, std::move(arguments), name));
  if (invocation.command == nullptr) {
    Print(invocation.text);
    return 0;
  }
  SetUpLogging(*invocation.command);
  return invocation.command->run();
}

}  // namespace
}  // namespace rollcall::cli

int main(int argc, char** argv) {
  namespace cli = rollcall::cli;
  std::signal(SIGPIPE, SIG_IGN);  // Handle a closed connection as an ordinary error.
  // Debian builds Abseil with deadlock detection on, which takes a global lock for every mutex.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  std::set_new_handler([] {
    std::fputs("rollcall: out of memory; raise the memory limit, or use a smaller input\n", stderr);
    std::_Exit(cli::kExitBadInput);
  });
  const absl::StatusOr<int> code = cli::Run(argv[0], {argv + 1, argv + argc});
  if (code.ok()) return *code;
  cli::PrintNotice(code.status().message());
  return cli::ExitCodeOf(code.status());
}
