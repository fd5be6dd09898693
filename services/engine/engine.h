#pragma once

#include <memory>
#include <vector>

#include "services/engine/clusters/catalog.h"
#include "services/engine/lists/listing.h"
#include "services/engine/replication/confirmation_forwarder.h"
#include "services/engine/replication/single_node.h"
#include "services/engine/store_maintenance.h"
#include "services/engine/waits/requests.h"
#include "services/engine/waits/waits.h"

namespace rollcall {

struct EngineOptions {
  // How long a confirmation round may take before the verdict becomes UNKNOWN.
  absl::Duration confirmation_timeout = absl::Seconds(10);
  // If set, Open() loads sources for only this long, where the store allows that. Later steps load
  // the rest, beginning with those that waits ask about.
  std::optional<absl::Duration> max_load_time;
  LinkPolicy links;
  absl::Duration retention = absl::InfiniteDuration();
  IngestLimits ingest_limits;
  WaitLimits wait_limits;
  SupportDates support_dates;
  Replication* replication = &SingleNode();  // Never null. A shared store supplies its own.
};

// The service without its transport: it takes deltas, and produces history and verdicts. It has no
// thread, lock or timer of its own. One thread passes it incoming messages and then calls Step(),
// so the same engine runs behind gRPC, inside the command line, and under a simulated clock.
class Engine {
 public:
  // Rebuilds the fleet from `store`. The arguments must outlive the engine.
  static absl::StatusOr<std::unique_ptr<Engine>> Open(Store& store, const Providers& providers,
                                                      const Clock& clock,
                                                      EngineOptions options = {});

  Ingest& collectors() { return ingest_; }
  Waits& waits() { return waits_; }
  const Fleet& fleet() const { return fleet_; }
  const Pools& pools() const { return pools_; }
  const Statistics& statistics() const { return statistics_; }
  // It never changes, so any thread may read it.
  const SupportDates& support_dates() const { return support_dates_; }
  // The revision of the last log entry applied.
  Revision revision() const { return revision_; }

  // Commits the received deltas, re-evaluates the affected pools and advances the waits. Returns
  // the maximum delay before the next call.
  absl::Duration Step();

  // While this is true, only waits and collectors may use the engine.
  bool IsLoading() const { return fleet_.IsLoading() && data_loss_error_.ok(); }

  // Not OK while writes to the store are failing.
  const absl::Status& health() const { return maintenance_.health(); }

  // Makes the next step poll for other replicas' commits, even if no poll is due.
  void PollSoon() { next_poll_ = -absl::InfiniteDuration(); }
  // Not OK once the fleet has diverged from the store. Only opening a new engine recovers from
  // this.
  const absl::Status& divergence() const { return data_loss_error_; }

  // From now on, sources are linked automatically only where LinkPolicy::allowed says so.
  void RequirePermissionToLink() { fleet_.RequirePermissionToLink(); }

  // Removes a source and its objects. A collector may later connect under the same name.
  absl::Status Forget(const std::string& source);
  // Renames a source that has no collector, with its objects and history.
  absl::Status Rename(const std::string& source, const std::string& new_name);

  absl::StatusOr<v1::ListPoolsResponse> ListPools(const v1::ListPoolsRequest& request,
                                                  const AccessScope& access = {}) const;
  absl::StatusOr<v1::ListLagResponse> ListLag(const v1::ListLagRequest& request,
                                              const AccessScope& access = {}) const;
  absl::StatusOr<v1::ListCapacityResponse> ListCapacity(const v1::ListCapacityRequest& request,
                                                        const AccessScope& access = {}) const;
  absl::StatusOr<v1::ListFleetClustersResponse> ListFleetClusters(
      const v1::ListFleetClustersRequest& request, const AccessScope& access = {}) const;
  absl::StatusOr<v1::ListSourcesResponse> ListSources(const v1::ListSourcesRequest& request,
                                                      const AccessScope& access = {}) const;

 private:
  Engine(Store& store, const Providers& providers, const Clock& clock, EngineOptions options);

  absl::Status LoadAll();
  // Reads the states of the sources, and loads those that fit in `budget`.
  absl::Status BeginLoading(absl::Duration budget);
  // Loads at least one source, if any is left, and more until `budget` is spent.
  absl::Status LoadSources(absl::Duration budget);
  void ApplyLoaded(const LogEntry& entry);

  // The stages of a step, in order. They fail only if a store shared with peers is unusable.
  absl::Status RunStages();
  absl::Status ContinueLoading();
  absl::Status PollPeers();
  absl::Status CommitDeltas();
  void RunPeriodicChecks();
  absl::Status UpdateFleetClusters();
  absl::Status EvaluatePools();
  absl::Status AdvanceWaits();
  void MaintainStorage();

  // Ends every stream and wait, so that their callers go to another replica.
  void BecomeUnavailable(const absl::Status& cause);
  absl::Duration TimeUntilNextStep() const;

  // Applies everything that peers have committed.
  absl::Status CatchUp();
  // Applies this engine's own commit, after whatever peers committed before it.
  absl::Status ApplyCommitted(const std::vector<LogEntry>& entries,
                              std::vector<NamedSourceState> sources);
  void Apply(const LogEntry& entry);
  void ApplyAll(const std::vector<LogEntry>& entries);
  void ApplyStates(std::vector<NamedSourceState> sources);
  // Moves the objects of any source that `sources` show to have been renamed.
  void ApplyRenames(const std::vector<NamedSourceState>& sources);
  // Invalidates the pools and waits whose inputs have changed.
  void InvalidateDependents();
  absl::Status StorePoolEntries(std::vector<LogEntry> entries, absl::Time now);
  void AdvanceRounds();
  // Starts the confirmation rounds that waits have requested, locally or on a peer.
  absl::Status StartRequestedRounds();
  // `began` is a reading of Clock::Elapsed().
  void RecordCommitStats(const absl::Status& outcome, const std::vector<LogEntry>& entries,
                         absl::Duration began);

  Store& store_;
  const Providers& providers_;
  const Clock& clock_;
  Replication& replication_;
  Fleet fleet_;
  SourceLeases leases_;
  Ingest ingest_;
  ClusterCatalog catalog_;
  Pools pools_;
  Rounds rounds_;
  ConfirmationForwarder forwarder_;
  WaitLog wait_log_;
  Waits waits_;
  StoreMaintenance maintenance_;
  const SupportDates support_dates_;
  Statistics statistics_;
  absl::Duration load_time_per_step_;
  std::set<std::string> sources_to_load_first_;
  Revision revision_ = 0;
  absl::Duration next_poll_ = -absl::InfiniteDuration();

  absl::Duration until_wait_timer_;
  absl::Duration until_maintenance_;

  absl::Status availability_;  // Not OK while the store that replicas share cannot be read.
  absl::Status data_loss_error_;
  absl::Time freshness_checked_ = absl::InfinitePast();
};

}  // namespace rollcall
