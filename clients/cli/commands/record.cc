#include "clients/cli/commands/commands.h"
#include "clients/cli/flags/data_flags.h"
#include "clients/cli/flags/groups.h"
#include "clients/cli/output/console.h"
#include "clients/cli/output/file.h"
#include "services/collector/kubernetes/recorder.h"
#include "services/common/shutdown.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/providers/builtin.h"

namespace rollcall::cli {
namespace {

struct RecordOptions {
  std::string path = "-";
  std::string duration;
  WatchFlags watch;
};

// A recording that lacks a kind is evaluated as if no objects of that kind existed.
void WarnAboutMissingKinds(const v1::Coverage& coverage) {
  for (const v1::ScopeCoverage& entry : coverage.scopes()) {
    if (entry.status() == v1::ScopeCoverage::WATCHING || entry.problem().empty()) continue;
    PrintNotice(
        absl::StrCat("the recording has no ", entry.scope().kind(), "s: ", entry.problem()));
  }
}

absl::StatusOr<int> RunRecord(const RecordOptions& options) {
  const absl::StatusOr<absl::Duration> duration =
      options.duration.empty() ? absl::InfiniteDuration() : ParseDuration(options.duration);
  RETURN_IF_ERROR(Annotate("--duration", duration.status()));
  ASSIGN_OR_RETURN(WatchScope watch_scope, options.watch.ToWatchScope());
  ASSIGN_OR_RETURN(kube::Config config, options.watch.kubeconfig.Load());
  kube::Credentials credentials(std::move(config), RealClock());
  RETURN_IF_ERROR(
      Annotate("cannot read the cluster", kube::Api(credentials).Get("/apis").status()));
  ASSIGN_OR_RETURN(OutputFile output, OutputFile::Create(options.path));

  Shutdown shutdown;
  int64_t lines = 0;
  Recorder recorder(BuiltinProviders(), std::move(watch_scope), RealClock(),
                    [&](const std::string& line) {
                      ++lines;
                      if (!output.Write(line)) Shutdown::Request();
                    });
  {
    const kube::ClusterWatch watch(credentials, recorder, RealClock());
    shutdown.Await(*duration);
    WarnAboutMissingKinds(watch.Coverage());
  }
  RETURN_IF_ERROR(output.Close());
  PrintNotice("recorded " + Pluralize(lines, "event"));
  return 0;
}

}  // namespace

void AddRecordCommand(Command& program) {
  const auto [command, options] =
      AddCommand(program, "record", RunRecord, "Save a watch of the cluster to a file",
                 "  rollcall record upgrade.jsonl.gz -n prod --duration 30m");
  Section section(command);
  section.Operand("FILE,-f,--file", &options.path,
                  "A new file, compressed if it ends in .gz (default standard output)");
  section.Add("--duration", &options.duration, "DURATION",
              "Stop after this long, instead of at Ctrl-C");
  options.watch.AddTo(command);
}

}  // namespace rollcall::cli
