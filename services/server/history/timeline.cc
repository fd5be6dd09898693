#include "services/server/history/timeline.h"

#include <absl/algorithm/container.h>

#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/engine/rollouts/machine_list.h"
#include "services/server/history/lanes.h"
#include "services/server/history/lookup.h"

namespace rollcall {
namespace {

constexpr absl::Duration kMaxTimeRange = absl::Hours(24 * 3660);

// Ends the last span at `time`, and drops it if that leaves it empty.
template <typename Spans>
void CloseSpan(absl::Time time, Spans& spans) {
  if (spans.empty() || spans.rbegin()->has_end_time()) return;
  *spans.rbegin()->mutable_end_time() = ToProto(time);
  if (FromProto(spans.rbegin()->start_time()) >= FromProto(spans.rbegin()->end_time()))
    spans.RemoveLast();
}

// Starts the span `next`, whose times must be unset, at `time`. If the previous span ends at `time`
// and is otherwise equal, extends that span instead.
template <typename Span>
void StartOrExtendSpan(Span next, absl::Time time,
                       google::protobuf::RepeatedPtrField<Span>& spans) {
  CloseSpan(time, spans);
  if (!spans.empty() && FromProto(spans.rbegin()->end_time()) == FromProto(ToProto(time))) {
    *next.mutable_start_time() = spans.rbegin()->start_time();
    *next.mutable_end_time() = spans.rbegin()->end_time();
    if (next.SerializeAsString() == spans.rbegin()->SerializeAsString())
      return spans.rbegin()->clear_end_time();
    next.clear_end_time();
  }
  *next.mutable_start_time() = ToProto(time);
  *spans.Add() = std::move(next);
}

class TimelineBuilder {
 public:
  explicit TimelineBuilder(const TimelineQuery& query) : query_(query), time_(query.start) {}

  void Apply(const LogEntry& entry) {
    if (entry.type == LogEntry::Type::kGap) return AddGap(entry.gap_since, entry.observed, "");
    if (entry.IsDelta() && !entry.IsDeletion()) return;
    const bool is_baseline = entry.observed < query_.start && time_ == query_.start;
    time_ = std::clamp(entry.observed, time_, query_.end);
    if (entry.type == LogEntry::Type::kMachineList)
      ApplyMachineList(entry.pool_entry->roster(), is_baseline);
    if (entry.type == LogEntry::Type::kVerdict) ApplyVerdict(entry.pool_entry);
    if (!entry.IsDeletion()) return;
    CloseAll();
    machines_.clear();
    last_entry_.reset();
  }

  v1::Timeline Finish(std::shared_ptr<const PoolEntry>* last) {
    time_ = query_.end;
    CloseAll();
    if (last != nullptr) *last = last_entry_;
    *timeline_.mutable_start_time() = ToProto(query_.start);
    *timeline_.mutable_end_time() = ToProto(query_.end);
    absl::c_sort(gaps_);
    for (const auto& [start, end, label] : gaps_) {
      auto& gaps = *timeline_.mutable_gaps();
      if (gaps.empty() || FromProto(gaps.rbegin()->end_time()) < start)
        *gaps.Add()->mutable_start_time() = ToProto(start);
      v1::Period& gap = *gaps.rbegin();
      *gap.mutable_end_time() = ToProto(std::max(end, FromProto(gap.end_time())));
      if (gap.label().empty()) gap.set_label(label);
    }
    std::vector<v1::Lane> lanes;
    for (auto& [key, lane] : lanes_) {
      if (!lane.spans().empty() || lane.added()) lanes.push_back(std::move(lane));
    }
    MeasureLanes(std::move(lanes), causes_, query_, timeline_);
    return std::move(timeline_);
  }

 private:
  static std::string CauseOf(const v1::Verdict& verdict) {
    if (verdict.state() <= v1::PROGRESSING || verdict.reasons().empty()) return "";
    const std::string& message = verdict.reasons(0).message();
    return message.substr(0, message.find('\n'));
  }

  void AddGap(absl::Time start, absl::Time end, std::string label) {
    start = std::max(start, query_.start);
    end = std::min(end, query_.end);
    if (start < end) gaps_.emplace_back(start, end, std::move(label));
  }

  void EndGap() {
    if (gap_since_)
      AddGap(*std::exchange(gap_since_, std::nullopt), time_, CauseOf(last_entry_->verdict()));
  }

  void ApplyVerdict(std::shared_ptr<const PoolEntry> pool_entry) {
    const v1::Verdict& verdict = pool_entry->verdict();
    if (verdict.state() != v1::UNKNOWN) {
      EndGap();
    } else if (!gap_since_) {
      gap_since_ = std::min(time_, FromProto(verdict.evidence().as_of()));
    }
    last_entry_ = std::move(pool_entry);
    v1::Timeline::StateSpan state;
    state.set_state(verdict.state());
    state.set_cause(CauseOf(verdict));
    StartOrExtendSpan(std::move(state), time_, *timeline_.mutable_states());

    v1::Timeline::VersionSpan versions;
    const v1::Versions& reported = verdict.versions();
    versions.set_pool(reported.current().empty() ? reported.desired() : reported.current(0));
    if (verdict.has_lag()) versions.set_pool(verdict.lag().pool_version());
    versions.set_control_plane(reported.control_plane());
    if (versions.ByteSizeLong() > 0)
      StartOrExtendSpan(std::move(versions), time_, *timeline_.mutable_versions());
  }

  void ApplyMachineList(const MachineListDelta& machine_list, bool is_baseline) {
    for (const uint64_t key : ApplyMachineListDelta(machine_list, machines_)) {
      const auto found = machines_.find(key);
      const auto [lane_entry, is_new] = lanes_.try_emplace(key);
      v1::Lane& lane = lane_entry->second;
      lane.set_removed(found == machines_.end());
      NoteCause(key, lane.removed() ? v1::Machine::default_instance() : found->second);
      if (lane.removed()) {
        CloseSpan(time_, *lane.mutable_spans());
        continue;
      }
      const v1::Machine& machine = *lane.mutable_machine() = found->second;
      const bool is_arriving =
          machine.stage() == v1::Machine::PROVISIONING || machine.stage() == v1::Machine::JOINING;
      if (is_new) lane.set_added(!is_baseline && (last_entry_ != nullptr || is_arriving));
      v1::Lane::Span span;
      span.set_stage(machine.stage());
      span.set_up_to_date(machine.up_to_date());
      StartOrExtendSpan(std::move(span), StageStartTime(machine, lane), *lane.mutable_spans());
    }
  }

  void NoteCause(uint64_t key, const v1::Machine& machine) {
    if (const auto known = causes_.find(key); known != causes_.end())
      known->second.back().end = std::min(known->second.back().end, time_);
    if (machine.has_cause()) causes_[key].push_back({machine.cause(), time_});
  }

  // For a change during a gap, the machine's own timestamp is more accurate than the time when the
  // change was observed.
  absl::Time StageStartTime(const v1::Machine& machine, const v1::Lane& lane) const {
    if (!gap_since_ || !machine.has_since()) return time_;
    const absl::Time earliest = std::max(
        {*gap_since_, query_.start,
         lane.spans().empty() ? query_.start : FromProto(lane.spans().rbegin()->start_time())});
    const absl::Time since = FromProto(machine.since());
    return since > earliest ? std::min(since, time_) : time_;
  }

  void CloseAll() {
    EndGap();
    CloseSpan(time_, *timeline_.mutable_states());
    CloseSpan(time_, *timeline_.mutable_versions());
    for (auto& [key, lane] : lanes_) CloseSpan(time_, *lane.mutable_spans());
    for (auto& [key, spans] : causes_) spans.back().end = std::min(spans.back().end, time_);
  }

  const TimelineQuery& query_;
  absl::Time time_;
  v1::Timeline timeline_;
  MachineMap machines_;
  std::map<uint64_t, v1::Lane> lanes_;
  CausesByUid causes_;
  std::shared_ptr<const PoolEntry> last_entry_;
  std::optional<absl::Time> gap_since_;
  std::vector<std::tuple<absl::Time, absl::Time, std::string>> gaps_;
};

// The maintenance policy belongs to the cluster, so a pool uses its owner's.
absl::StatusOr<v1::Maintenance> MaintenanceOf(const HistoryReader& history_reader,
                                              const KnownObject& pool, absl::Time from,
                                              absl::Time to) {
  v1::Record cluster = pool.record;
  if (pool.record.has_owner()) {
    const v1::Record::Owner& owner = pool.record.owner();
    ASSIGN_OR_RETURN(const std::vector<KnownObject> candidates,
                     history_reader.store.FindObjects(owner.kind(), owner.name()));
    for (const KnownObject& other : candidates) {
      if (other.source == pool.source && other.record.uid() == owner.uid()) cluster = other.record;
    }
  }
  const Provider* provider = history_reader.providers.ProviderOf(KindOf(cluster));
  if (provider == nullptr) return v1::Maintenance();
  return provider->MaintenanceOf(Object(std::make_shared<const v1::Record>(std::move(cluster))),
                                 from, to);
}

}  // namespace

absl::StatusOr<v1::Timeline> ReadTimeline(const Store& store, const KnownObject& pool,
                                          const TimelineQuery& query,
                                          std::shared_ptr<const PoolEntry>* last) {
  TimelineBuilder builder(query);
  const auto apply = [&builder](const LogEntry& entry) { builder.Apply(entry); };
  // Start 1 ms early, so that an entry exactly at the start counts as a change within the range.
  const absl::Status status =
      store.ReadPool(pool, query.start - absl::Milliseconds(1), query.end, apply);
  if (!status.ok() && !absl::IsOutOfRange(status)) return status;
  v1::Timeline timeline = builder.Finish(last);
  timeline.set_pruned(!status.ok());
  return timeline;
}

absl::StatusOr<v1::GetTimelineResponse> GetTimeline(const HistoryReader& history_reader,
                                                    const v1::GetTimelineRequest& request,
                                                    const AccessScope& access) {
  if (request.target().name().empty())
    return InvalidArgument("a timeline covers only one pool; give its name");
  const absl::Time now = history_reader.clock.Now();
  const absl::Time end = request.has_end_time() ? FromProto(request.end_time()) : now;
  const absl::Time start =
      request.has_start_time() ? FromProto(request.start_time()) : end - absl::Hours(24);
  if (start > std::min(end, now) || end - start > kMaxTimeRange)
    return InvalidArgument(
        "start_time must be in the past, and before end_time by no more than ten years");
  ASSIGN_OR_RETURN(const int max_machines, PageSize(request.most_machines()));
  ASSIGN_OR_RETURN(const std::vector<KnownObject> roots,
                   FindRoots(history_reader, request.target(), access));
  const KnownObject& pool = roots.back();
  if (absl::c_any_of(roots,
                     [&pool](const KnownObject& other) { return other.source != pool.source; }))
    return InvalidArgument("a timeline covers only one pool; name its source");
  RETURN_IF_ERROR(CheckIsPool(pool.record));

  v1::GetTimelineResponse response;
  *response.mutable_object() = RefTo(pool.source, pool.record);
  // If the start of the range has been pruned, return the part that remains.
  ASSIGN_OR_RETURN(const Store::Page log, history_reader.store.ReadVerdicts(INT64_MAX, 1));
  TimelineQuery query{start, std::min(end, now), max_machines};
  ASSIGN_OR_RETURN(*response.mutable_timeline(), ReadTimeline(history_reader.store, pool, query));
  if (response.timeline().pruned() && log.pruned_until < query.end) {
    query.start = log.pruned_until + absl::Milliseconds(1);
    ASSIGN_OR_RETURN(*response.mutable_timeline(), ReadTimeline(history_reader.store, pool, query));
  }
  ASSIGN_OR_RETURN(*response.mutable_maintenance(),
                   MaintenanceOf(history_reader, pool, start, end));
  return response;
}

}  // namespace rollcall
