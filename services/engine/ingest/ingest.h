#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rollcall/clock.h"
#include "services/engine/ingest/pending_commit.h"
#include "services/engine/replication/source_leases.h"
#include "services/fleet/fleet.h"

namespace rollcall {

// The service's end of one Sync stream. Neither method may block or call back.
class CollectorPeer {
 public:
  virtual ~CollectorPeer() = default;
  virtual void Send(v1::SyncResponse response) = 0;
  virtual void Close(absl::Status status) = 0;
};

struct IngestLimits {
  size_t max_sources = 50'000;
  // For each source. A rollout of 5,000 machines stores about 100 MiB.
  size_t max_mib_per_day = 4096;
};

// Chooses the active collector for each source, and makes what it sends durable. Everything
// received from all collectors goes into one commit, and is acknowledged only after that commit.
class Ingest {
 public:
  using Peer = std::shared_ptr<CollectorPeer>;

  // What one commit made durable. The caller applies it to the fleet.
  struct Committed {
    std::vector<LogEntry> entries;
    std::vector<NamedSourceState> sources;
    std::vector<std::pair<std::string, v1::Confirmation>> confirmations;
    absl::Status outcome;
  };

  Ingest(const Fleet& fleet, Store& store, SourceLeases& leases, const Clock& clock,
         IngestLimits limits)
      : fleet_(fleet), store_(store), leases_(leases), clock_(clock), limits_(limits) {}

  void Receive(const Peer& peer, v1::SyncRequest request);
  void Disconnect(const Peer& peer);
  // While the fleet is loading, a collector is welcomed only if a wait needs its source.
  void AdmitWhileLoading(const std::string& source) { admitted_while_loading_.insert(source); }

  // Closes every stream, and discards everything that has not been committed.
  void CloseAll(const absl::Status& status);
  // Takes the lease on a source that has no collector, so that it can be changed.
  absl::Status AcquireIdle(const std::string& source);
  // Stages the removal of a source. Fails if it has a collector.
  absl::Status Forget(const std::string& source);

  // Commits everything staged. If the store fails, returns only the error and closes the affected
  // streams, so that their collectors resend.
  Committed Commit();

  // Null if the source has no active collector on this replica.
  Peer ActivePeer(const std::string& source) const;
  // Whether the source has an active collector on any replica.
  bool IsConnected(const std::string& source) const;
  int StandbyCount(const std::string& source) const;

 private:
  struct Session {
    v1::Hello hello;
    bool closed = false;
    bool standby_sent = false;
    std::optional<absl::Duration> last_heard;  // A reading of Clock::Elapsed().
  };
  struct SourceCollectors {
    Peer active;
    absl::Time activated_at;
    std::deque<Peer> standby;
  };
  struct Reply {
    Peer peer;
    v1::SyncResponse response;
  };

  absl::Status HandleHello(const Peer& peer, v1::Hello hello);
  absl::Status CheckIdentity(const v1::Hello& hello) const;
  absl::Status CheckSourceLimit(const std::string& source) const;
  absl::Status CheckQuota(const std::string& source, const v1::SourceState& state) const;
  absl::Status Handle(const Peer& peer, v1::SyncRequest request);
  void CountSilence(Session& session, PendingCommit& pending);
  bool MayActivate(const v1::Hello& hello, const SourceCollectors& collectors) const;
  // Returns false if the peer must stay in the standby queue.
  bool TryActivate(const Peer& peer, SourceCollectors& collectors);
  void Activate(const Peer& peer);
  void PromoteStandbys();
  void DropUnleasedSources();
  void Close(const Peer& peer, const absl::Status& status);
  void Deactivate(const Peer& peer);
  PendingCommit& PendingFor(const std::string& source);

  const Fleet& fleet_;
  Store& store_;
  SourceLeases& leases_;
  const Clock& clock_;
  IngestLimits limits_;
  absl::flat_hash_map<Peer, Session> sessions_;
  std::map<std::string, SourceCollectors> collectors_;
  std::set<std::string> admitted_while_loading_;

  // Staged since the last commit.
  std::map<std::string, PendingCommit> pending_by_source_;
  Committed pending_;
  std::vector<Reply> replies_;
};

}  // namespace rollcall
