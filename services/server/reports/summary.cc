// The report on a period.

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/engine/rollouts/tracking.h"
#include "services/server/history/finished_waits.h"
#include "services/server/history/rollouts.h"
#include "services/server/reports/report.h"
#include "services/server/reports/rollout_totals.h"
#include "services/server/reports/selection.h"

namespace rollcall {
namespace {

constexpr absl::Duration kMaxPeriod = absl::Hours(24 * 3660);
constexpr size_t kMaxLaggingPools = 10;
// A pool's state keeps this many of the lags that have ended.
constexpr int kCatchUpsKept = 5;

// Whether the entry is about a pool, and not about a cluster, which would count its pools again.
bool IsAboutPool(const LogEntry& entry) {
  return entry.record->category() == v1::Record::CATEGORY_POOL;
}

// The code of the first reason of the worst verdict, or else of the wait as a whole.
std::string LeadingCode(const v1::WaitForReadyResponse& response) {
  for (const v1::Verdict& verdict : response.verdicts()) {
    if (verdict.state() != v1::READY && !verdict.reasons().empty())
      return verdict.reasons(0).code();
  }
  return response.reasons().empty() ? "" : response.reasons(0).code();
}

class SummaryWriter {
 public:
  SummaryWriter(const HistoryReader& history_reader, const AccessScope& access,
                const ReportSelection& selection, absl::Time since, absl::Time until)
      : history_reader_(history_reader),
        access_(access),
        selection_(selection),
        since_(since),
        until_(until) {}

  absl::StatusOr<v1::GetReportResponse> Write() {
    *summary().mutable_since() = ToProto(since_);
    *summary().mutable_until() = ToProto(until_);
    RETURN_IF_ERROR(NoteRetention());
    RETURN_IF_ERROR(NoteGaps());
    RETURN_IF_ERROR(AddLag());
    RETURN_IF_ERROR(AddRollouts());
    RETURN_IF_ERROR(AddGates());
    return std::move(response_);
  }

 private:
  v1::Summary& summary() { return *response_.mutable_summary(); }
  const Store& store() const { return history_reader_.store; }

  absl::Status NoteRetention() {
    ASSIGN_OR_RETURN(const Store::Page log, store().ReadVerdicts(INT64_MAX, 1));
    if (since_ >= log.pruned_until) return absl::OkStatus();
    response_.add_omissions(absl::StrCat(
        "what is past the service's --retention: before ", FormatUtc(log.pruned_until),
        ", there are no waits, gaps or deleted pools, and only each pool's last 20 rollouts"));
    return absl::OkStatus();
  }

  absl::Status NoteGaps() {
    std::map<std::string, absl::Duration> by_source;
    RETURN_IF_ERROR(store().ReadGaps(since_, until_, [&](const LogEntry& gap) {
      const absl::Duration length =
          std::min(gap.observed, until_) - std::max(gap.gap_since, since_);
      if (length >= absl::Seconds(1) && selection_.Spans(gap.source))
        by_source[gap.source] += length;
    }));
    if (by_source.empty()) return absl::OkStatus();
    std::vector<std::pair<std::string, absl::Duration>> longest(by_source.begin(), by_source.end());
    absl::c_stable_sort(longest, [](const auto& a, const auto& b) { return a.second > b.second; });
    std::vector<std::string> names;
    names.reserve(longest.size());
    for (const auto& [source, length] : longest)
      names.push_back(absl::StrCat(source, " for ", FormatRoundedDuration(length)));
    response_.add_omissions(
        absl::StrCat("what came and went while ", Pluralize(std::ssize(names), "source"),
                     names.size() == 1 ? " was" : " were", " not observed: ", JoinNames(names)));
    return absl::OkStatus();
  }

  absl::Status AddLag() {
    std::vector<v1::Summary::LaggingPool> lagging;
    Durations catch_ups;
    int incomplete = 0;
    int pools = 0;
    RETURN_IF_ERROR(store().ReadLastVerdicts([&](const LogEntry& entry) {
      const v1::Verdict& verdict = entry.pool_entry->verdict();
      if (!IsAboutPool(entry) || verdict.listed_elsewhere() || !selection_.Counts(verdict.object()))
        return;
      ++pools;
      if (IsRolling(entry.pool_entry->memory().rollout()))
        running_[{entry.source, entry.record->uid()}] = entry.pool_entry;
      const LagState& state = entry.pool_entry->memory().lag();
      if (state.catch_ups_size() == kCatchUpsKept && FromProto(state.catch_ups(0).since()) > since_)
        ++incomplete;
      v1::Summary::LaggingPool pool = LagOf(state, catch_ups);
      if (!pool.has_duration()) return;
      *pool.mutable_object() = verdict.object();
      lagging.push_back(std::move(pool));
    }));

    v1::Summary::LagTotals& totals = *summary().mutable_lag();
    totals.set_pools(static_cast<int32_t>(lagging.size()));
    totals.set_still_behind(static_cast<int32_t>(
        absl::c_count_if(lagging, [](const auto& pool) { return pool.still_behind(); })));
    *totals.mutable_catch_ups() = catch_ups.Percentiles();
    absl::c_stable_sort(lagging, [](const auto& a, const auto& b) {
      return FromProto(a.duration()) > FromProto(b.duration());
    });
    lagging.resize(std::min(lagging.size(), kMaxLaggingPools));
    totals.mutable_longest()->Add(lagging.begin(), lagging.end());
    if (pools == 0)
      response_.add_omissions(
          "no pool that exists now is selected; check --source, -n and -l against 'rollcall "
          "status'");
    if (incomplete > 0)
      response_.add_omissions("any lag before the last five of " + Pluralize(incomplete, "pool"));
    return absl::OkStatus();
  }

  // Also adds the lags that ended in the period to `catch_ups`.
  v1::Summary::LaggingPool LagOf(const LagState& state, Durations& catch_ups) const {
    v1::Summary::LaggingPool pool;
    const auto add = [&](absl::Time start, absl::Time end) {
      if (start >= until_ || end <= since_) return;
      *pool.mutable_duration() =
          ToProto(FromProto(pool.duration()) + std::min(end, until_) - std::max(start, since_));
      if (end < until_) catch_ups.Add(end - start);
      pool.set_still_behind(end >= until_);
    };
    for (const v1::CatchUp& lag : state.catch_ups())
      add(FromProto(lag.since()), FromProto(lag.until()));
    if (state.since() != 0) add(absl::FromUnixMillis(state.since()), absl::InfiniteFuture());
    return pool;
  }

  absl::Status AddRollouts() {
    RolloutTotals totals(summary());
    const auto add = [&](Store::RolloutCursor /*cursor*/, const LogEntry& entry) {
      v1::Rollout rollout = entry.pool_entry->rollout();
      const absl::Time start = FromProto(rollout.start_time());
      if (start < since_) return false;
      if (start >= until_ || !IsAboutPool(entry) || rollout.listed_elsewhere() ||
          !selection_.Counts(rollout.object()))
        return true;
      rollout.set_id(RolloutId(rollout));
      if (const auto last = running_.find({entry.source, entry.record->uid()});
          last != running_.end() && !rollout.has_end_time())
        UpdateRunningRollout(*last->second, history_reader_.clock.Now(), rollout);
      const Provider* provider = history_reader_.providers.ProviderOf(*entry.record);
      const bool has_name = provider != nullptr && !provider->Name().empty();
      totals.Add(rollout, has_name ? std::string(provider->Name()) : entry.record->group());
      return true;
    };
    RETURN_IF_ERROR(store().ReadRollouts({}, {.start = absl::ToUnixMillis(until_) + 1},
                                         absl::InfinitePast(), add));
    for (std::string& omission : totals.Finish()) response_.add_omissions(std::move(omission));
    return absl::OkStatus();
  }

  absl::Status AddGates() {
    using Response = v1::WaitForReadyResponse;
    v1::Summary::Gates& gates = *summary().mutable_gates();
    int uncertain = 0;
    Durations durations;
    RETURN_IF_ERROR(store().ReadWaits(INT64_MAX, since_, until_, [&](v1::FinishedWait& wait) {
      const auto is_selected = [this](const v1::Verdict& v) {
        return selection_.Contains(v.object());
      };
      const bool selected = absl::c_any_of(wait.response().verdicts(), is_selected);
      const bool is_partial = wait.verdict_count() > wait.response().verdicts_size();
      if ((!selected && !is_partial) || !RedactForReader(access_, wait)) return true;
      if (!selected) {
        ++uncertain;
        return true;
      }
      switch (wait.response().outcome()) {
        case Response::OUTCOME_READY:
          gates.set_passed(gates.passed() + 1);
          durations.Add(FromProto(wait.end_time()) - FromProto(wait.start_time()));
          return true;
        case Response::OUTCOME_TIMED_OUT:
          gates.set_timed_out(gates.timed_out() + 1);
          break;
        case Response::OUTCOME_FAILED_FAST:
          gates.set_failed_fast(gates.failed_fast() + 1);
          break;
        default:
          gates.set_interrupted(gates.interrupted() + 1);
          return true;
      }
      if (const std::string code = LeadingCode(wait.response()); !code.empty())
        ++(*gates.mutable_failure_codes())[code];
      return true;
    }));
    *gates.mutable_durations() = durations.Percentiles();
    if (uncertain > 0)
      response_.add_omissions(Pluralize(uncertain, "wait") +
                              " on too many targets to store, which may have included these pools");
    return absl::OkStatus();
  }

  const HistoryReader& history_reader_;
  const AccessScope& access_;
  const ReportSelection& selection_;
  const absl::Time since_;
  const absl::Time until_;
  v1::GetReportResponse response_;
  // The last verdicts of the pools that have a rollout, by source and uid. AddLag() finds them.
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const PoolEntry>> running_;
};

}  // namespace

absl::StatusOr<v1::GetReportResponse> WriteSummary(const HistoryReader& history_reader,
                                                   const v1::GetReportRequest& request,
                                                   const AccessScope& access) {
  // What was stored in this very millisecond is in a period that has no end.
  const absl::Time now = history_reader.clock.Now() + absl::Milliseconds(1);
  const absl::Time since = FromProto(request.since());
  const absl::Time until = request.has_until() ? std::min(FromProto(request.until()), now) : now;
  if (since >= now)
    return InvalidArgument(FormatUtc(since), " is in the future: the data ends at ",
                           FormatUtc(now));
  if (since >= until || until - since > kMaxPeriod)
    return InvalidArgument("--since must be before --until, by no more than ten years");
  ASSIGN_OR_RETURN(const ReportSelection selection,
                   ReportSelection::Load(history_reader, request.target(), access));
  return SummaryWriter(history_reader, access, selection, since, until).Write();
}

}  // namespace rollcall
