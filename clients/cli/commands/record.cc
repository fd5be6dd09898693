#include <system_error>

#include <absl/strings/match.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "clients/cli/backend.h"
#include "clients/cli/commands/commands.h"
#include "clients/cli/output/console.h"
#include "clients/cli/signals.h"
#include "services/collector/feeds/recorder.h"
#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"

namespace rollcall::cli {
namespace {

absl::StatusOr<gzFile> OpenOutput(const std::string& path) {
  const int descriptor =
      path == "-" ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
  if (descriptor < 0)
    return Invalid("cannot write ", path, ": ", std::generic_category().message(errno));
  if (struct stat file{}; path != "-" && fstat(descriptor, &file) == 0 && file.st_size > 0) {
    close(descriptor);
    return Invalid(path, " exists already; remove it, or choose another name");
  }
  return gzdopen(descriptor, absl::EndsWith(path, ".gz") ? "wb" : "wbT");
}

// A recording that lacks a kind would be judged as if there were none of it.
void ComplainOfMissingKinds(const v1::Coverage& coverage) {
  for (const v1::ScopeCoverage& entry : coverage.scopes()) {
    if (entry.status() == v1::ScopeCoverage::WATCHING || entry.problem().empty()) continue;
    Complain(absl::StrCat("the recording has no ", entry.scope().kind(), "s: ", entry.problem()));
  }
}

}  // namespace

absl::StatusOr<int> RunRecord(const Flags& flags) {
  const absl::StatusOr<absl::Duration> duration =
      flags.duration.empty() ? absl::InfiniteDuration() : ParseDuration(flags.duration);
  RETURN_IF_ERROR(Within("--duration", duration.status()));
  ASSIGN_OR_RETURN(Interest interest, InterestOf(flags));
  ASSIGN_OR_RETURN(kube::Config config, LoadKubeconfig(flags));
  kube::Credentials credentials(std::move(config), RealClock());
  RETURN_IF_ERROR(Within("cannot read the cluster", kube::Api(credentials).Get("/apis").status()));
  ASSIGN_OR_RETURN(gzFile output, OpenOutput(flags.record_to));

  Shutdown shutdown;
  int64_t lines = 0;
  bool failed = false;
  const bool compressed = absl::EndsWith(flags.record_to, ".gz");
  Recorder recorder(BuiltinProviders(), std::move(interest), RealClock(),
                    [&](const std::string& line) {
                      ++lines;
                      failed |= gzfwrite(line.data(), line.size(), 1, output) != 1 ||
                                (!compressed && gzflush(output, Z_SYNC_FLUSH) != Z_OK);
                      if (failed) Shutdown::Request();
                    });
  {
    const kube::ClusterWatch watch(credentials, recorder, RealClock());
    shutdown.Await(*duration);
    ComplainOfMissingKinds(watch.Coverage());
  }
  if (gzclose(output) != Z_OK || failed)
    return Invalid("cannot write all of ", flags.record_to, "; is the disk full?");
  Complain("recorded " + Count(lines, "event"));
  return 0;
}

}  // namespace rollcall::cli
