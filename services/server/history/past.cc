// How things stood at one time.

#include <absl/algorithm/container.h>

#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/engine/rollouts/machine_list.h"
#include "services/engine/verdicts/evaluate.h"
#include "services/server/history/lookup.h"

namespace rollcall {
namespace {

struct MachineStatus {
  std::shared_ptr<const v1::Record> record;  // Null if the pool did not exist.
  std::shared_ptr<const PoolEntry> pool_entry;
  MachineMap machines;
  std::optional<LogEntry> gap;

  bool WasJudged() const { return record != nullptr && pool_entry != nullptr; }
};

absl::StatusOr<MachineStatus> StandingAt(const Store& store, const KnownObject& pool,
                                         absl::Time time) {
  MachineStatus standing;
  RETURN_IF_ERROR(store.ReadPool(pool, time, time, [&standing](LogEntry entry) {
    if (entry.IsDelta()) standing.record = entry.IsDeletion() ? nullptr : entry.record;
    if (entry.type == LogEntry::Type::kVerdict) standing.pool_entry = entry.pool_entry;
    if (entry.type == LogEntry::Type::kMachineList)
      ApplyMachineListDelta(entry.pool_entry->roster(), standing.machines);
    if (entry.type == LogEntry::Type::kGap) standing.gap = std::move(entry);
  }));
  return standing;
}

absl::StatusOr<absl::Time> PastTime(const HistoryReader& history_reader,
                                    const google::protobuf::Timestamp& at) {
  // The caller's "now" may be a little ahead of the service's.
  const absl::Time time = FromProto(at);
  const absl::Time now = history_reader.clock.Now();
  if (time <= now + absl::Seconds(5)) return time;
  return InvalidArgument(FormatUtc(time), " has yet to come: the data ends at ", FormatUtc(now));
}

absl::Status CheckNoRequirements(const v1::Requirements& given) {
  v1::Requirements rest = given;
  if (rest.goal() == v1::Requirements::GOAL_READY) rest.clear_goal();
  if (rest.ByteSizeLong() == 0) return absl::OkStatus();
  return InvalidArgument(
      "a past verdict is the one that was stored, so it takes no requirements; "
      "'rollcall waits' has what each wait required and was told");
}

v1::Verdict NotFound(const Matcher& matcher, absl::Time time) {
  Findings findings;
  findings
      .Add(codes::kNotFound,
           absl::StrCat("no verdict on ", FullName(matcher.AsRef()), " had been stored by ",
                        FormatUtc(time), ", or it had been deleted"))
      .Hint("'rollcall history' shows when it existed");
  return MakeVerdict(matcher.AsRef(), findings);
}

void ReportGap(const LogEntry& gap, Findings& findings) {
  findings.Add(
      codes::kNotObserved,
      absl::StrCat(
          "source ", gap.source, " was not observed from ", FormatUtc(gap.gap_since),
          gap.observed == absl::InfiniteFuture() ? " on" : " to " + FormatUtc(gap.observed)));
}

absl::Status AddVerdicts(const HistoryReader& history_reader, const v1::Target& target,
                         const AccessScope& access, absl::Time time, Findings& overall,
                         v1::GetVerdictResponse& response) {
  RETURN_IF_ERROR(CheckNoRequirements(target.requirements()));
  ASSIGN_OR_RETURN(const Matcher matcher, Matcher::Parse(target, history_reader.providers));
  ASSIGN_OR_RETURN(std::vector<KnownObject> pools, FindCandidates(history_reader, matcher, access));
  absl::c_sort(pools, [](const KnownObject& a, const KnownObject& b) {
    return PositionOf(a.source, a.record) < PositionOf(b.source, b.record);
  });
  if (!pools.empty() &&
      absl::c_none_of(pools, [](const KnownObject& o) { return IsPool(o.record); }))
    return CheckIsPool(pools[0].record);
  std::vector<v1::ObjectRef> found;
  for (const KnownObject& pool : pools) {
    ASSIGN_OR_RETURN(MachineStatus standing, StandingAt(history_reader.store, pool, time));
    if (!standing.WasJudged() || !matcher.Matches(pool.source, *standing.record)) continue;
    if (standing.pool_entry->verdict().listed_elsewhere() && target.name().empty()) continue;
    v1::Verdict& verdict = *response.add_verdicts() = standing.pool_entry->verdict();
    for (auto& [key, machine] : standing.machines) *verdict.add_machines() = std::move(machine);
    SortMachines(verdict);
    found.push_back(verdict.object());
    if (standing.gap) ReportGap(*standing.gap, overall);
  }
  if (found.empty()) *response.add_verdicts() = NotFound(matcher, time);
  return CheckUnambiguous(target, found);
}

}  // namespace

absl::StatusOr<v1::GetVerdictResponse> GetVerdictAt(const HistoryReader& history_reader,
                                                    const v1::GetVerdictRequest& request,
                                                    const AccessScope& access) {
  RETURN_IF_ERROR(
      Query::Parse(request.targets(), request.requirements(), history_reader.providers, access)
          .status());
  RETURN_IF_ERROR(CheckNoRequirements(request.requirements()));
  ASSIGN_OR_RETURN(const absl::Time time, PastTime(history_reader, request.at()));
  v1::GetVerdictResponse response;
  *response.mutable_time() = ToProto(time);
  Findings overall;
  for (const v1::Target& target : request.targets())
    RETURN_IF_ERROR(AddVerdicts(history_reader, target, access, time, overall, response));
  for (v1::Reason& reason : overall.Reasons("")) *response.add_reasons() = std::move(reason);
  for (const v1::Verdict& verdict : response.verdicts())
    response.set_state(std::max(response.state(), verdict.state()));
  return response;
}

absl::StatusOr<v1::ListPoolsResponse> ListPoolsAt(const HistoryReader& history_reader,
                                                  const v1::ListPoolsRequest& request,
                                                  const AccessScope& access) {
  ASSIGN_OR_RETURN(const PoolFilter filter, PoolFilter::Parse(request.filter(), access));
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const std::string last, DecodeToken("pools", request.page_token()));
  ASSIGN_OR_RETURN(const absl::Time time, PastTime(history_reader, request.at()));
  ASSIGN_OR_RETURN(const std::vector<KnownObject> known, history_reader.store.FindObjects("", ""));
  v1::Target place;
  place.set_source(request.filter().source());
  place.set_namespace_(request.filter().namespace_());
  std::map<std::string, KnownObject> pools;
  for (const KnownObject& pool : known) {
    if (access.Allows(pool.source, pool.record) &&
        IsAnnotate(place, RefTo(pool.source, pool.record)))
      pools[PositionOf(pool.source, pool.record)] = pool;
  }

  v1::ListPoolsResponse response;
  *response.mutable_time() = ToProto(time);
  for (auto next = pools.upper_bound(last); next != pools.end(); ++next) {
    const KnownObject& pool = next->second;
    ASSIGN_OR_RETURN(const MachineStatus standing, StandingAt(history_reader.store, pool, time));
    if (!standing.WasJudged() ||
        !filter.Matches(pool.source, *standing.record, &standing.pool_entry->verdict()))
      continue;
    if (response.pools_size() == size) {
      response.set_next_page_token(EncodeToken("pools", std::prev(next)->first));
      break;
    }
    v1::Verdict& verdict = *response.add_pools() = standing.pool_entry->verdict();
    // It was found to hold for as long as the source was observed.
    if (verdict.state() != v1::UNKNOWN)
      *verdict.mutable_evidence()->mutable_as_of() =
          ToProto(standing.gap ? standing.gap->gap_since : time);
  }
  return response;
}

}  // namespace rollcall
