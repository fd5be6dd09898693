#include "clients/cli/output/verdicts.h"

#include <set>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "clients/cli/output/table.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/common/version.h"
#include "services/providers/builtin.h"
#include "services/providers/common/providers.h"

namespace rollcall::cli {
namespace {

using Reasons = google::protobuf::RepeatedPtrField<v1::Reason>;
using Verdicts = google::protobuf::RepeatedPtrField<v1::Verdict>;

constexpr size_t kStateWidth = 11;
constexpr int kMaxTargetsExplained = 10;
constexpr int kMaxMachinesListed = 30;

std::string FirstLine(const std::string& text) {
  return Printable(text.substr(0, text.find('\n')));
}

// Empty if no machines exist or are desired.
std::string FormatTotals(const Verdicts& verdicts) {
  v1::Counts sum;
  for (const v1::Verdict& verdict : verdicts) {
    sum.set_desired(sum.desired() + verdict.counts().desired());
    sum.set_total(sum.total() + verdict.counts().total());
    sum.set_up_to_date_and_ready(sum.up_to_date_and_ready() +
                                 verdict.counts().up_to_date_and_ready());
    sum.set_unverified(sum.unverified() + verdict.counts().unverified());
  }
  if (sum.desired() == 0)
    return sum.total() == 0 ? "" : Pluralize(sum.total(), "machine") + " left";
  return Fraction(sum) + (sum.unverified() > 0 ? " ready" : " up to date and ready");
}

std::string ZonesOf(const v1::Verdict& verdict) {
  std::vector<std::string> zones;
  for (const v1::Share& share : verdict.shares()) {
    if (!share.zone().empty()) zones.push_back(share.zone());
  }
  return Printable(JoinNames(zones));
}

std::string BoundsOf(const v1::Verdict& verdict) {
  const v1::Bounds& bounds = verdict.autoscaling();
  return verdict.has_autoscaling() ? absl::StrCat(bounds.min(), " to ", bounds.max()) : "";
}

// Returns a line such as "  role infra; in us-east-1a; size m6i.xlarge; autoscaled from 1 to 4".
// Empty if only the role is known.
std::string FormatPoolDetails(const v1::Verdict& verdict) {
  const auto named = [](const char* name, const std::string& value) {
    return value.empty() ? "" : name + value;
  };
  const std::string rest =
      JoinPresent({named("in ", ZonesOf(verdict)), named("size ", Printable(verdict.size())),
                   named("autoscaled from ", BoundsOf(verdict))},
                  "; ");
  return rest.empty()
             ? ""
             : "  " + JoinPresent({named("role ", Printable(verdict.role())), rest}, "; ") + "\n";
}

// The estimate for the last target to finish. Unset unless every unready target has an estimate.
v1::Estimate EstimateOf(const Verdicts& verdicts) {
  v1::Estimate last;
  const auto keep_later = [](const auto& time, auto& kept) {
    if (FromProto(time) > FromProto(kept)) kept = time;
  };
  for (const v1::Verdict& verdict : verdicts) {
    if (verdict.state() == v1::READY) continue;
    if (!verdict.has_estimated_finish()) return {};
    keep_later(verdict.estimated_finish().earliest(), *last.mutable_earliest());
    keep_later(verdict.estimated_finish().latest(), *last.mutable_latest());
  }
  return last;
}

std::string FirstBlocker(const Reasons& reasons) {
  const bool blocked = !reasons.empty() && reasons[0].severity() == v1::Reason::BLOCKER;
  return blocked ? FirstLine(reasons[0].message()) : "";
}

// Every rollout drains machines, but a refused eviction is worth a line.
bool IsRoutineStep(const v1::Reason& reason) {
  if (reason.eviction_refused()) return false;
  return absl::c_any_of(BuiltinProviders().codes(), [&reason](const Code* code) {
    return code->name == reason.code() && (code->Is(Code::kChurn) || code->Is(Code::kEffect) ||
                                           code == &codes::kGenerationNotObserved);
  });
}

std::string MachineTable(const v1::Verdict& verdict, absl::Time now) {
  std::vector<const v1::Machine*> machines;
  std::set<std::string> pools;
  for (const v1::Machine& machine : verdict.machines()) {
    machines.push_back(&machine);
    pools.insert(machine.pool());
  }
  // If the list must be truncated, omit finished machines first.
  if (machines.size() > kMaxMachinesListed) {
    absl::c_stable_sort(machines, [](const v1::Machine* a, const v1::Machine* b) {
      return std::pair(a->stage() == v1::Machine::READY, a->up_to_date()) <
             std::pair(b->stage() == v1::Machine::READY, b->up_to_date());
    });
    machines.resize(kMaxMachinesListed);
  }
  Table table({"MACHINE", "POOL", "STAGE", "FOR", "UP TO DATE", "VERSION", "ZONE", "SIZE", "NODE"});
  for (const v1::Machine* machine : machines) {
    table.Add({Printable(machine->name()), pools.size() > 1 ? Printable(machine->pool()) : "",
               absl::AsciiStrToLower(v1::Machine::Stage_Name(machine->stage())),
               machine->has_since() ? FormatRoundedDuration(now - FromProto(machine->since())) : "",
               machine->up_to_date() ? "yes" : "no", Printable(machine->version()),
               Printable(machine->zone()), Printable(machine->size()),
               machine->node() == machine->name() ? "" : Printable(machine->node())});
  }
  const int hidden = verdict.machines_size() - static_cast<int>(machines.size());
  return absl::StrCat(
      "\n", table.Render("  "),
      hidden > 0 ? absl::StrCat("  and ", hidden, " more; -o json lists all\n") : "");
}

}  // namespace

std::string Title(const v1::ObjectRef& object, bool with_source) {
  const bool in_cluster =
      !object.location().empty() && !object.cluster().empty() && object.cluster() != object.name();
  std::string title =
      ShortName(object.kind(), in_cluster ? object.cluster() + "/" + object.name() : object.name());
  if (!object.namespace_().empty()) absl::StrAppend(&title, " in ", object.namespace_());
  if (with_source && !object.source().empty()) absl::StrAppend(&title, " of ", object.source());
  return Printable(title);
}

std::string JoinPresent(std::vector<std::string> parts, absl::string_view separator) {
  std::erase(parts, "");
  return absl::StrJoin(parts, separator);
}

std::string Fraction(const v1::Counts& counts) {
  if (counts.desired() == 0)
    return counts.total() == 0 ? "" : absl::StrCat(counts.total(), " left");
  return absl::StrCat(counts.up_to_date_and_ready(), "/", counts.desired());
}

std::string VersionChange(const v1::Versions& versions, bool only_if_changing) {
  std::vector<std::string> others;
  for (const std::string& version : versions.current()) {
    if (!SameVersion(version, versions.desired())) others.push_back(version);
  }
  if (others.empty() || versions.desired().empty()) {
    return only_if_changing ? ""
                            : Printable(others.empty() ? versions.desired() : JoinNames(others));
  }
  return Printable(absl::StrCat(JoinNames(others), " → ", versions.desired()));
}

std::string Headline(const v1::Verdict& verdict, bool with_source, absl::Time now,
                     const Style& style) {
  Verdicts one;
  *one.Add()->mutable_counts() = verdict.counts();
  return absl::StrCat(
      Title(verdict.object(), with_source), ": ",
      JoinPresent(
          {style.State(verdict.state()), FormatTotals(one),
           verdict.counts().unverified() > 0 ? "" : VersionChange(verdict.versions(), false),
           TimeLeft(verdict.estimated_finish(), now)},
          ", "));
}

std::string TimeLeft(const v1::Estimate& estimate, absl::Time now) {
  const absl::Duration max_left = FromProto(estimate.latest()) - now;
  if (!estimate.has_latest() || max_left <= absl::ZeroDuration()) return "";
  // Round the lower bound down and the upper bound up, in the same unit.
  auto [unit, name] = std::pair(absl::Seconds(5), "s");
  if (max_left > absl::Seconds(90)) std::tie(unit, name) = std::pair(absl::Minutes(1), "min");
  if (max_left > absl::Hours(3)) std::tie(unit, name) = std::pair(absl::Hours(1), "h");
  const absl::Duration display_unit = unit == absl::Seconds(5) ? absl::Seconds(1) : unit;
  const int64_t low = absl::Floor(FromProto(estimate.earliest()) - now, unit) / display_unit;
  const int64_t high = absl::Ceil(max_left, unit) / display_unit;
  return low <= 0 ? absl::StrCat("up to ", high, " ", name, " left")
                  : absl::StrCat("about ", low, " to ", high, " ", name, " left");
}

v1::WaitForReadyResponse WithoutEstimates(v1::WaitForReadyResponse response) {
  for (v1::Verdict& verdict : *response.mutable_verdicts()) verdict.clear_estimated_finish();
  return response;
}

std::string RenderReasons(const Reasons& reasons, const std::string& indent, absl::Time now,
                          const Style& style) {
  std::string text;
  for (const v1::Reason& reason : reasons) {
    const std::vector<std::string> lines = absl::StrSplit(reason.message(), '\n');
    absl::StrAppend(&text, indent, reason.severity() == v1::Reason::WARNING ? "warning: " : "",
                    Printable(lines[0]));
    if (reason.has_since())
      absl::StrAppend(&text, " (for ", FormatRoundedDuration(now - FromProto(reason.since())), ")");
    absl::StrAppend(&text, "  ", style.Dim("[" + Printable(reason.code()) + "]"), "\n");
    for (size_t i = 1; i < lines.size(); ++i)
      absl::StrAppend(&text, indent, "  ", Printable(lines[i]), "\n");
    if (reason.has_not_before()) {
      const absl::Time time = FromProto(reason.not_before());
      absl::StrAppend(&text, indent, "  not before ", FormatUtc(time), " (in ",
                      FormatRoundedDuration(time - now), ")\n");
    }
    if (reason.hint().empty()) continue;
    const bool is_question = absl::EndsWith(reason.hint(), "?");
    absl::StrAppend(&text, indent, is_question ? "  " : "  try: ", Printable(reason.hint()), "\n");
  }
  return text;
}

bool SpansSources(const Verdicts& verdicts) {
  return absl::c_any_of(verdicts, [&verdicts](const v1::Verdict& verdict) {
    return verdict.object().source() != verdicts[0].object().source();
  });
}

std::string ProgressLine(const v1::WaitForReadyResponse& response, RoutineSteps steps,
                         const Style& style) {
  const Verdicts& verdicts = response.verdicts();
  const auto worst = absl::c_find_if(
      verdicts, [&](const v1::Verdict& v) { return v.state() == response.state(); });
  const Reasons& reasons = worst == verdicts.end() ? response.reasons() : worst->reasons();
  const bool routine =
      response.state() == v1::PROGRESSING && !reasons.empty() && IsRoutineStep(reasons[0]);
  std::string cause = routine && steps == RoutineSteps::kHidden ? "" : FirstBlocker(reasons);
  for (const v1::Reason& reason : reasons) {
    if (cause.empty() && routine && reason.code() == codes::kMachineSlow.name)
      cause = FirstLine(reason.message());
  }
  const std::string left = response.state() == v1::PROGRESSING
                               ? TimeLeft(EstimateOf(verdicts), FromProto(response.time()))
                               : "";
  std::string detail;
  if (verdicts.size() == 1) {
    detail = VersionChange(verdicts[0].versions(), true);
  } else if (!verdicts.empty()) {
    const auto ready =
        absl::c_count_if(verdicts, [](const v1::Verdict& v) { return v.state() == v1::READY; });
    detail = absl::StrCat(ready, "/", verdicts.size(), " targets");
  }
  return std::string(absl::StripTrailingAsciiWhitespace(
      absl::StrCat(style.State(response.state(), kStateWidth), "  ",
                   JoinPresent({FormatTotals(verdicts), detail, left, cause}, "   "))));
}

std::string Explanation(const v1::WaitForReadyResponse& response, absl::Time now,
                        const Style& style) {
  std::string text = RenderReasons(response.reasons(), "  ", now, style);
  if (response.verdicts_size() == 1)
    return text + RenderReasons(response.verdicts(0).reasons(), "  ", now, style);

  std::vector<const v1::Verdict*> notable;
  for (const v1::Verdict& verdict : response.verdicts()) {
    if (response.state() == v1::READY ? !verdict.reasons().empty() : verdict.state() != v1::READY)
      notable.push_back(&verdict);
  }
  absl::c_stable_sort(
      notable, [](const v1::Verdict* a, const v1::Verdict* b) { return a->state() > b->state(); });
  const bool with_source = SpansSources(response.verdicts());
  for (size_t i = 0; i < notable.size() && i < kMaxTargetsExplained; ++i) {
    absl::StrAppend(&text, "  ", Headline(*notable[i], with_source, now, style), "\n",
                    RenderReasons(notable[i]->reasons(), "    ", now, style));
  }
  if (notable.size() > kMaxTargetsExplained) {
    absl::StrAppend(&text, "  and ", notable.size() - kMaxTargetsExplained,
                    " more; -o json lists all\n");
  }
  return text;
}

std::string FormatWaitResult(const v1::WaitForReadyResponse& response,
                             absl::string_view timeout_text, const Style& style) {
  const absl::Time now = FromProto(response.time());
  std::string line = ProgressLine(response, RoutineSteps::kShown, style);
  if (response.outcome() != v1::WaitForReadyResponse::OUTCOME_READY) {
    line = absl::StrCat(
        response.outcome() == v1::WaitForReadyResponse::OUTCOME_FAILED_FAST ? "gave up"
                                                                            : timeout_text,
        ": ",
        JoinPresent({style.State(response.state()), FormatTotals(response.verdicts())}, ", "));
  }
  return absl::StrCat(style.TimeOfDay(now), "  ", line, "\n", Explanation(response, now, style));
}

std::string FormatVerdicts(const v1::GetVerdictResponse& response, const Style& style) {
  const absl::Time now = FromProto(response.time());
  const bool with_source = SpansSources(response.verdicts());
  std::vector<std::string> blocks;
  for (const v1::Verdict& verdict : response.verdicts()) {
    blocks.push_back(absl::StrCat(Headline(verdict, with_source, now, style), "\n",
                                  FormatPoolDetails(verdict),
                                  RenderReasons(verdict.reasons(), "  ", now, style),
                                  verdict.machines().empty() ? "" : MachineTable(verdict, now)));
  }
  if (response.verdicts_size() > 1 || !response.reasons().empty()) {
    blocks.push_back(absl::StrCat("overall: ", style.State(response.state()), "\n",
                                  RenderReasons(response.reasons(), "  ", now, style)));
  }
  return absl::StrJoin(blocks, "\n");
}

std::string PreflightState(v1::State state) {
  return state == v1::READY ? "CLEAR" : (state == v1::HELD ? "BLOCKED" : "UNKNOWN");
}

std::string PreflightHeadline(const v1::Verdict& verdict, bool with_source, const Style& style) {
  const auto count = [&verdict](v1::State state, const char* noun) {
    const auto found = absl::c_count_if(
        verdict.reasons(), [state](const v1::Reason& each) { return each.state() == state; });
    return found == 0 ? "" : Pluralize(found, noun);
  };
  const std::string state = PreflightState(verdict.state());
  return absl::StrCat(Title(verdict.object(), with_source), ": ",
                      JoinPresent({verdict.state() == v1::HELD ? style.Red(state) : state,
                                   count(v1::HELD, "blocker"), count(v1::READY, "warning")},
                                  ", "));
}

std::string FormatPreflight(const v1::WaitForReadyResponse& response, const Style& style) {
  const absl::Time now = FromProto(response.time());
  const bool with_source = SpansSources(response.verdicts());
  std::string text;
  for (const v1::Verdict& verdict : response.verdicts()) {
    absl::StrAppend(&text, PreflightHeadline(verdict, with_source, style), "\n",
                    RenderReasons(verdict.reasons(), "  ", now, style));
  }
  if (response.verdicts_size() == 1 && response.reasons().empty()) return text;
  return absl::StrCat(text, "overall: ", PreflightState(response.state()), "\n",
                      RenderReasons(response.reasons(), "  ", now, style));
}

std::optional<absl::Time> StateSince(const v1::Verdict& verdict) {
  if (verdict.has_state_since()) return FromProto(verdict.state_since());
  for (const v1::Reason& reason : verdict.reasons()) {
    if (reason.severity() == v1::Reason::BLOCKER && reason.has_since())
      return FromProto(reason.since());
  }
  return std::nullopt;
}

std::string PoolTable(const v1::ListPoolsResponse& response, const Style& style) {
  const bool with_source = SpansSources(response.pools());
  const absl::Time now = FromProto(response.time());
  Table table({"SOURCE", "NAMESPACE", "CLUSTER", "POOL", "STATE", "FOR", "DONE", "VERSION", "ROLE",
               "ZONE", "SIZE", "AUTOSCALED", "AGE", "TIME", "REASON"});
  std::vector<std::reference_wrapper<const v1::Verdict>> pools(response.pools().begin(),
                                                               response.pools().end());
  const auto rank = [now](const v1::Verdict& pool) {
    return std::pair(-pool.state(),
                     pool.state() == v1::READY ? now : StateSince(pool).value_or(now));
  };
  absl::c_stable_sort(
      pools, [&rank](const v1::Verdict& a, const v1::Verdict& b) { return rank(a) < rank(b); });
  for (const v1::Verdict& pool : pools) {
    const v1::ObjectRef& object = pool.object();
    const std::optional<absl::Time> since = StateSince(pool);
    const absl::Duration age = now - FromProto(pool.evidence().as_of());
    table.Add({with_source ? Printable(object.source()) : "", Printable(object.namespace_()),
               Printable(object.cluster()), Printable(ShortName(object.kind(), object.name())),
               style.State(pool.state()), since ? FormatRoundedDuration(now - *since) : "",
               Fraction(pool.counts()), VersionChange(pool.versions(), false),
               Printable(pool.role()), ZonesOf(pool), Printable(pool.size()), BoundsOf(pool),
               age > absl::Seconds(10) ? FormatRoundedDuration(age) : "",
               TimeLeft(pool.estimated_finish(), now), FirstBlocker(pool.reasons())});
  }
  return table.RenderWithin(
      style.width, {"AUTOSCALED", "SIZE", "ZONE", "ROLE", "AGE", "TIME", "VERSION", "DONE"});
}

}  // namespace rollcall::cli
