#include <csignal>
#include <cstdio>
#include <new>

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "clients/cli/commands/commands.h"
#include "clients/cli/output/console.h"
#include "clients/cpp/channel.h"

// jemalloc's settings: memory that has been freed goes back to the system even while nothing
// happens. NOLINTNEXTLINE(readability-identifier-naming)
const char* malloc_conf = "narenas:2,background_thread:true,max_background_threads:1";

namespace rollcall::cli {
namespace {

void SetUpLogging(const Flags& flags) {
  SilenceGrpcLog();
  spdlog::set_default_logger(spdlog::stderr_logger_mt("rollcall"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  // A question's verdict says all that the log would.
  spdlog::set_level(flags.is_daemon || flags.verbose ? spdlog::level::info : spdlog::level::err);
}

absl::StatusOr<int> Run(std::string_view path, std::vector<std::string> arguments) {
  const absl::StatusOr<Flags> flags = ParseFlags(
      std::move(arguments), path.ends_with("kubectl-rollcall") ? "kubectl rollcall" : "rollcall");
  if (!flags.ok()) return flags.status();
  if (flags->command == nullptr) {
    Print(flags->help);
    return 0;
  }
  SetUpLogging(*flags);
  return flags->command(*flags);
}

}  // namespace
}  // namespace rollcall::cli

int main(int argc, char** argv) {
  namespace cli = rollcall::cli;
  std::signal(SIGPIPE, SIG_IGN);  // A connection that closes is an error like any other.
  std::set_new_handler([] {
    std::fputs("rollcall: out of memory; give it more, or less input\n", stderr);
    std::_Exit(cli::kExitBadInput);
  });
  const absl::StatusOr<int> code = cli::Run(argv[0], {argv + 1, argv + argc});
  if (code.ok()) return *code;
  cli::PrintNotice(code.status().message());
  return cli::ExitCodeOf(code.status());
}
