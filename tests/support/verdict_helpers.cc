#include "tests/support/verdict_helpers.h"

#include <fstream>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "clients/cli/flags/data_flags.h"
#include "clients/cli/flags/parse.h"
#include "clients/cli/targets.h"
#include "clients/local/local_clients.h"
#include "services/common/files.h"
#include "services/providers/builtin.h"

namespace rollcall::testing {
namespace {

std::vector<std::string> Codes(const v1::Verdict& verdict, v1::Reason::Severity severity) {
  std::vector<std::string> codes;
  for (const v1::Reason& reason : verdict.reasons()) {
    if (reason.severity() == severity) codes.push_back(reason.code());
  }
  return codes;
}

MATCHER_P2(HasStateAndCode, state, code, "") {
  return arg.state() == state &&
         (code.empty() ||
          absl::c_linear_search(state == v1::READY ? Warnings(arg) : Blockers(arg), code));
}

}  // namespace

v1::GetVerdictRequest ParseRequest(const std::string& words) {
  cli::Command program;
  cli::Command& command =
      program.subcommands.emplace_back(cli::Command{.name = "status", .run = [] { return 0; }});
  cli::TargetFlags targets;
  cli::RequirementFlags requirements;
  cli::DataFlags data;
  targets.AddTo(command);
  requirements.AddTo(command);
  data.AddService(command);
  Must(cli::ParseCommandLine(program, absl::StrSplit("status " + words, ' ')));
  return Must(cli::ParseQuery(targets, requirements, data));
}

Recording ReadText(const std::string& text) {
  return Must(ReadRecording(Must(SplitDocuments("test", text)), BuiltinProviders()));
}

v1::GetVerdictResponse EvaluateText(const std::string& text, const std::string& words,
                                    absl::Time now) {
  auto playback = Must(Playback::Start(ReadText(text), BuiltinProviders(), now, now));
  return Must(
      NewFileClient(std::move(playback), BuiltinProviders())->GetVerdict(ParseRequest(words)));
}

v1::Verdict VerdictFor(const Snapshot& objects, const std::string& words, absl::Time now) {
  // Logged so that the schema test can validate them against a real API server.
  if (const std::string log = Environment("ROLLCALL_OBJECT_LOG"); !log.empty())
    std::ofstream(log, std::ios::app) << json(objects.all()).dump() << "\n";
  const v1::GetVerdictResponse response = EvaluateText(objects.AsList(), words, now);
  if (response.verdicts_size() != 1)
    throw std::runtime_error("not one verdict: " + response.DebugString());
  return response.verdicts(0);
}

v1::PreflightRequest ParsePreflight(const std::string& words) {
  const v1::GetVerdictRequest parsed = ParseRequest(words);
  v1::PreflightRequest request;
  *request.mutable_targets() = parsed.targets();
  request.set_version(parsed.requirements().version());
  *request.mutable_ignore() = parsed.requirements().ignore();
  *request.mutable_block_on() = parsed.requirements().block_on();
  return request;
}

v1::Verdict PreflightFor(const Snapshot& objects, const std::string& words) {
  auto playback =
      Must(Playback::Start(ReadText(objects.AsList()), BuiltinProviders(), Now(), Now()));
  const v1::PreflightResponse response = Must(
      NewFileClient(std::move(playback), BuiltinProviders())->Preflight(ParsePreflight(words)));
  if (response.verdicts_size() != 1)
    throw std::runtime_error("not one verdict: " + response.DebugString());
  return response.verdicts(0);
}

std::vector<std::string> Blockers(const v1::Verdict& verdict) {
  return Codes(verdict, v1::Reason::BLOCKER);
}
std::vector<std::string> Warnings(const v1::Verdict& verdict) {
  return Codes(verdict, v1::Reason::WARNING);
}

std::string ReasonText(const v1::Verdict& verdict, const std::string& code) {
  std::string text;
  for (const v1::Reason& reason : verdict.reasons()) {
    if (reason.code() == code) absl::StrAppend(&text, reason.message(), "\n", reason.hint(), "\n");
  }
  return text;
}

::testing::Matcher<const v1::Verdict&> Is(v1::State state, const std::string& code) {
  return HasStateAndCode(state, code);
}

}  // namespace rollcall::testing

namespace rollcall::v1 {

void PrintTo(const Verdict& verdict, std::ostream* stream) {
  *stream << State_Name(verdict.state());
  for (const Reason& reason : verdict.reasons()) {
    *stream << "\n  " << Reason::Severity_Name(reason.severity()) << " " << reason.code() << ": "
            << reason.message();
  }
}

void PrintTo(State state, std::ostream* stream) { *stream << State_Name(state); }

}  // namespace rollcall::v1
