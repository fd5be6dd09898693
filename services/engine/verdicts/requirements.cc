#include "services/engine/verdicts/requirements.h"

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"

namespace rollcall {
namespace {

absl::StatusOr<const Code*> FindCode(const std::string& typed, const Providers& providers) {
  const std::string name = absl::AsciiStrToUpper(typed);
  std::vector<std::string> known;
  for (const Code* code : providers.codes()) {
    if (code->name == name) return code;
    known.emplace_back(code->name);
  }
  const std::vector<std::string> near = SimilarNames(name, std::move(known));
  return InvalidArgument(
      "'", typed, "' is not a reason code; ",
      near.empty() ? "docs/reference/reason-codes.md lists them" : "did you mean " + near[0] + "?");
}

absl::StatusOr<Requirements::Tolerance> ParseTolerance(absl::string_view text) {
  Requirements::Tolerance tolerance;
  absl::string_view number = text;
  tolerance.percent = absl::ConsumeSuffix(&number, "%");
  if (!absl::SimpleAtoi(number, &tolerance.amount) || tolerance.amount < 0 ||
      (tolerance.percent && tolerance.amount > 100)) {
    return InvalidArgument("max-outdated must be a number or a percentage, like 2 or 10%, not '",
                           text, "'");
  }
  return tolerance;
}

absl::Status ParseCodes(const v1::Requirements& requirements, const Providers& providers,
                        Requirements& parsed) {
  for (const std::string& name : requirements.ignore()) {
    ASSIGN_OR_RETURN(const Code* code, FindCode(name, providers));
    if (code->state == v1::UNKNOWN) {
      return InvalidArgument(code->name, " cannot be ignored: it means that there is no evidence");
    }
    parsed.ignore.push_back(code);
  }
  for (const std::string& name : requirements.block_on()) {
    ASSIGN_OR_RETURN(const Code* code, FindCode(name, providers));
    if (absl::c_linear_search(parsed.ignore, code)) {
      return InvalidArgument(code->name, " cannot be both ignored and blocked on; drop one");
    }
    parsed.block_on.push_back(code);
  }
  return absl::OkStatus();
}

absl::Status ValidateReadyFor(const Requirements& requirements, int min_ready) {
  if (requirements.ready_for < absl::ZeroDuration())
    return InvalidArgument("ready-for cannot be negative");
  if (requirements.ready_for == absl::ZeroDuration()) return absl::OkStatus();
  if (requirements.goal == v1::Requirements::GOAL_DELETED)
    return InvalidArgument("a deleted object has no history of being ready; use stable-for");
  if (requirements.conditions.empty() && min_ready == 0) return absl::OkStatus();
  return InvalidArgument(
      "the history does not record min-ready, Node conditions, DaemonSets or workloads, so "
      "ready-for cannot vouch for them; check them in a second wait, or use stable-for");
}

Finding& ChangeNotSeen(const v1::Record& record, absl::string_view how, Findings& findings) {
  return findings.Add(codes::kChangeNotSeen, absl::StrCat(ShortName(record), " ", how))
      .About(record)
      .Hint("if this lasts, check that the change was applied, and to this cluster");
}

}  // namespace

absl::StatusOr<Requirements> Requirements::Parse(const v1::Requirements& requirements,
                                                 const Providers& providers) {
  Requirements parsed{
      .version = requirements.version(),
      .generation = requirements.generation(),
      .uid = requirements.uid(),
      .annotations = {requirements.annotations().begin(), requirements.annotations().end()}};
  if (!v1::Requirements::Goal_IsValid(requirements.goal())) {
    return InvalidArgument("goal ", requirements.goal(),
                           " is not known to this release; upgrade the service");
  }
  if (requirements.goal() != v1::Requirements::GOAL_UNSPECIFIED) parsed.goal = requirements.goal();
  if (!parsed.version.empty() && !Version::Parse(parsed.version)) {
    return InvalidArgument("'", parsed.version,
                           "' is not a version; write it like 1.32 or v1.32.1");
  }
  if (parsed.generation < 0 || requirements.min_ready() < 0 || requirements.min_sources() < 0) {
    return InvalidArgument("generation, min-ready and min-sources cannot be negative");
  }
  if (!requirements.max_outdated().empty()) {
    ASSIGN_OR_RETURN(parsed.max_outdated, ParseTolerance(requirements.max_outdated()));
  }
  if (requirements.has_stall_after()) parsed.stall_after = FromProto(requirements.stall_after());
  if (parsed.stall_after && *parsed.stall_after <= absl::ZeroDuration())
    return InvalidArgument("stall-after must be above zero");
  if (requirements.has_change_within())
    parsed.change_within = FromProto(requirements.change_within());
  if (parsed.change_within && *parsed.change_within <= absl::ZeroDuration())
    return InvalidArgument("change-within must be above zero");
  ASSIGN_OR_RETURN(parsed.conditions, Conditions::Parse(requirements));
  RETURN_IF_ERROR(ParseCodes(requirements, providers, parsed));
  parsed.ready_for = FromProto(requirements.ready_for());
  RETURN_IF_ERROR(ValidateReadyFor(parsed, requirements.min_ready()));
  return parsed;
}

bool Requirements::Tolerates(const v1::Counts& counts) const {
  if (!max_outdated || counts.outdated() == 0 || counts.ready() < counts.desired()) return false;
  const int64_t amount = max_outdated->amount;
  return counts.outdated() <= (max_outdated->percent ? amount * counts.desired() / 100 : amount);
}

void Requirements::ApplyWaivers(Findings& findings) const {
  const bool outdated_tolerated = Tolerates(findings.counts);
  // A pool that has no outdated machines only because it has no machines is not rolled out.
  const bool is_serving = findings.counts.ready() > 0 || findings.counts.desired() == 0;
  for (Finding& finding : findings.all) {
    const Code& code = finding.code();
    const bool churn_tolerated =
        outdated_tolerated ||
        (goal == v1::Requirements::GOAL_ROLLED_OUT && is_serving && finding.state() != v1::STALLED);
    if (code.Is(Code::kOutdated) && goal == v1::Requirements::GOAL_ROLLED_OUT &&
        !outdated_tolerated)
      finding.set_blocks(true);
    if ((churn_tolerated && code.Is(Code::kChurn)) ||
        (outdated_tolerated &&
         (&code == &codes::kMachinesOutdated || &code == &codes::kNodesDiffer)) ||
        absl::c_linear_search(ignore, &code)) {
      finding.set_blocks(false);
    }
  }
  findings.WaiveEffects();
  findings.DowngradeUnusedHolds();
}

void Requirements::CheckRelease(const v1::Record& record, Findings& findings) const {
  const VersionFacts& versions = findings.versions;
  if (!SatisfiesVersion(versions.desired_release, version)) {
    ChangeNotSeen(record, absl::StrCat("asks for ", versions.desired_release, ", not ", version),
                  findings);
  } else if (!SatisfiesVersion(versions.release, version)) {
    findings
        .Add(codes::kVersionNotReached,
             absl::StrCat(ShortName(record), " has not completed release ", version))
        .About(record)
        .AsFallback();
  }
}

void Requirements::CheckVersion(const v1::Record& record, Findings& findings) const {
  if (HaveSameMajor(findings.versions.desired_release, version))
    return CheckRelease(record, findings);
  for (const std::string& desired : findings.versions.desired) {
    if (AsksForVersion(desired, version)) continue;
    ChangeNotSeen(record, absl::StrCat("asks for ", desired, ", not ", version), findings);
    break;
  }

  // While something else blocks, it is no news that the version has not been reached.
  const bool blocked = findings.Blocked();
  const auto reported_as = [blocked](Finding& finding) -> Finding& {
    return blocked ? finding.AsFallback() : finding;
  };
  bool known = !findings.versions.desired.empty();
  const bool outdated_tolerated = Tolerates(findings.counts);
  v1::Counts& counts = findings.counts;
  for (const MachineFinding& machine : findings.machines) {
    if (machine.version.empty() || (outdated_tolerated && !machine.up_to_date)) continue;
    known = true;
    if (SatisfiesVersion(machine.version, version)) continue;
    reported_as(findings.AddAboutMachine(codes::kVersionNotReached, *machine.record,
                                         absl::StrCat("on ", machine.version, ", not ", version)));
    if (machine.up_to_date && machine.stage == v1::Machine::READY)
      counts.set_up_to_date_and_ready(std::max(0, counts.up_to_date_and_ready() - 1));
  }
  for (const std::string& reported : findings.versions.reported) {
    known = true;
    if (outdated_tolerated || SatisfiesVersion(reported, version)) continue;
    reported_as(findings.Add(codes::kVersionNotReached, absl::StrCat(ShortName(record), " runs ",
                                                                     reported, ", not ", version)))
        .About(record);
  }
  if (known && counts.unverified() == 0 && !findings.versions.unverified) return;
  findings
      .Add(codes::kVersionUnknown,
           absl::StrCat("the version of ", ShortName(record), " is unknown",
                        known ? ": only its spec says what its machines run" : ""))
      .About(record)
      .Hint("require a generation or an annotation instead")
      .AsFallback();
}

void Requirements::CheckExpectations(const v1::Record& record, Findings& findings) const {
  if (!version.empty()) CheckVersion(record, findings);
  if (!uid.empty() && uid != record.uid()) {
    ChangeNotSeen(record, absl::StrCat("has the uid ", record.uid(), ", not ", uid), findings);
  }
  if (record.generation() < generation) {
    ChangeNotSeen(record,
                  absl::StrCat("is at generation ", record.generation(), ", not ", generation),
                  findings);
  }
  for (const auto& [key, value] : annotations) {
    const std::string* found = FindAnnotation(record, key);
    if (found != nullptr && *found == value) continue;
    ChangeNotSeen(record,
                  found == nullptr ? absl::StrCat("has no annotation ", key)
                                   : absl::StrCat("has ", key, "=", *found, ", not ", value),
                  findings);
  }
}

void Requirements::ApplyCodeOverrides(Findings& findings) const {
  for (Finding& finding : findings.all) {
    if (absl::c_linear_search(ignore, &finding.code())) finding.set_blocks(false);
    if (absl::c_linear_search(block_on, &finding.code())) finding.set_blocks(true);
  }
  // A finding of missing evidence is downgraded while a known blocker exists. It must block again
  // if that blocker is waived.
  if (findings.Blocked()) return;
  for (Finding& finding : findings.all) finding.set_blocks(finding.code().state == v1::UNKNOWN);
}

}  // namespace rollcall
