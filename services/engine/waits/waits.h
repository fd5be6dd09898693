#pragma once

#include <map>
#include <memory>
#include <string>

#include "services/engine/verdicts/evaluate_query.h"
#include "services/engine/waits/rounds.h"
#include "services/engine/waits/wait_log.h"
#include "services/fleet/dependencies.h"

namespace rollcall {

inline constexpr absl::Duration kDefaultTimeout = absl::Hours(1);

class QueryThrottle;

// Identifies the caller of WaitForReady or GetVerdict.
struct CallerInfo {
  std::string name;  // Empty without access control.
  std::string peer;
  bool is_logged = true;
};

struct WaitLimits {
  size_t max_waits = 100'000;
  size_t max_waits_per_token = 10'000;
};

// The open waits. Waits with the same query share one evaluation. A wait ends as READY, or fails
// fast, only after a confirmation round that began after the cached result last reached that state.
// It also confirms before it times out.
class Waits {
 public:
  Waits(const Providers& providers, const Fleet& fleet, Rounds& rounds, WaitLog& wait_log,
        const Clock& clock, WaitLimits limits);
  ~Waits();

  // A zero timeout requests a single confirmed evaluation, which implements GetVerdict. If `caller`
  // is set, the finished wait is recorded in the WaitLog.
  void Start(const v1::WaitForReadyRequest& request, std::shared_ptr<Waiter> waiter,
             const AccessScope& access = {},
             const std::optional<CallerInfo>& caller = std::nullopt);
  // Ends `waiter` with the findings of one confirmed preflight check. It is not recorded.
  void StartPreflight(const v1::PreflightRequest& request, std::shared_ptr<Waiter> waiter,
                      const AccessScope& access = {},
                      const std::optional<CallerInfo>& caller = std::nullopt);
  void Cancel(const Waiter* waiter);
  void EndAll(const absl::Status& status);

  size_t open() const { return query_of_waiter_.size(); }

  // Up to `limit` of the open waits that will be logged and have a verdict on an object that
  // `concerns` accepts. Each has its present response, and no end time.
  std::vector<v1::FinishedWait> ListOpen(const std::function<bool(const v1::ObjectRef&)>& concerns,
                                         size_t limit) const;

  void Invalidate(const absl::flat_hash_set<Key>& changes);

  bool IsTimingStability() const { return !timing_stability_.empty(); }
  // Restarts the `stable_for` period of each query that has changed, unless `evaluate` is set and
  // the query is still READY. Returns the number of such queries.
  int SampleStability(bool evaluate);

  // Updates or ends the waits that are due. Returns the maximum delay before the next call if
  // nothing changes.
  absl::Duration Advance();

  // While the fleet is loading, the sources that waits have asked about since the last call.
  std::set<std::string> TakeWantedSources() { return std::exchange(wanted_sources_, {}); }

 private:
  struct Wait;
  struct SharedQuery;

  void Open(const v1::WaitForReadyRequest& request, Detail detail, std::shared_ptr<Waiter> waiter,
            const AccessScope& access, const std::optional<CallerInfo>& caller);
  absl::StatusOr<Query> ParseQuery(const v1::WaitForReadyRequest& request,
                                   const AccessScope& access) const;
  // Whether there is room for `weight` more waits. `caller` is empty without access control.
  absl::Status CheckLimits(const std::string& caller, size_t weight) const;
  // Whether a source that the caller may read has a kind that the target names.
  bool IsDeclared(const Matcher& matcher, const AccessScope& access) const;
  // Asks the collectors for the pods that the query needs.
  void RequestPods(SharedQuery& shared);
  // Logs a wait that ends without an outcome.
  void Interrupt(const SharedQuery& shared, Wait& wait, absl::string_view why);
  // How long the query's evaluation can be put off. Zero if it is due.
  absl::Duration DelayOfEvaluation(SharedQuery& shared, absl::Duration now, absl::Time wall);
  absl::Status Reevaluate(SharedQuery& shared);
  // Returns whether the wait has ended.
  bool Advance(SharedQuery& shared, Wait& wait);
  // Confirms a wait that is about to time out, so that the cause it gives is current. Returns
  // whether the wait may end.
  bool ConfirmBeforeTimeout(SharedQuery& shared, Wait& wait, v1::WaitForReadyResponse& response);
  void BeginConfirmation(Wait& wait, int64_t candidate);
  void Close(const Wait& wait);
  // Returns whether every source that the query read is confirmed. Adds a blocker to `response` for
  // each one that is not.
  bool Confirm(const SharedQuery& shared, Wait& wait, v1::WaitForReadyResponse& response);

  const Providers& providers_;
  const Fleet& fleet_;
  Rounds& rounds_;
  WaitLog& wait_log_;
  const Clock& clock_;
  WaitLimits limits_;
  std::map<std::string, size_t> open_by_caller_;
  // The queries that are READY, and have a wait with `stable_for`.
  absl::flat_hash_set<SharedQuery*> timing_stability_;
  std::map<std::string, std::unique_ptr<SharedQuery>> queries_;
  absl::flat_hash_map<const Waiter*, SharedQuery*> query_of_waiter_;
  Dependencies<SharedQuery*> dependencies_;
  Dependencies<QueryThrottle*> throttle_dependencies_;
  std::set<std::string> wanted_sources_;
  int64_t unshared_queries_ = 0;
};

// Converts a query result to a stream message without an outcome.
v1::WaitForReadyResponse ToResponse(const QueryResult& result, absl::Time now);

// Hash of a response's content, ignoring its time.
size_t Fingerprint(const v1::WaitForReadyResponse& response);

// Adds a blocker to a READY response, saying that it has not yet been ready for `stable_for`.
void MarkUnstable(absl::Duration stable_for, absl::Time stable_at,
                  v1::WaitForReadyResponse& response);

}  // namespace rollcall
