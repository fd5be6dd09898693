#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "services/collector/kubernetes/client/absence.h"
#include "services/collector/kubernetes/client/discovery.h"
#include "services/collector/kubernetes/client/reflector.h"

namespace rollcall::kube {

// Chooses what a ClusterWatch watches, and receives the results. Called from several threads.
class Subscriber {
 public:
  virtual ~Subscriber() = default;

  virtual bool WantsGroup(const std::string& group) const = 0;
  // The kinds to report in coverage even if they are not installed.
  virtual std::vector<ExpectedKind> ExpectedKinds() const = 0;
  // Chooses among the versions in which a kind is served. NOT_FOUND if the kind is not needed; any
  // other error explains why no version is supported.
  virtual absl::StatusOr<std::string> ChooseVersion(
      const std::string& group, const std::string& kind,
      const std::vector<std::string>& served) const = 0;
  // The parts of a collection to watch, split by namespace and filtered by field selector. Empty if
  // the kind is not needed in this cluster.
  virtual std::vector<Collection> Narrow(Collection collection,
                                         const Discovered& cluster) const = 0;

  // Called after each successful discovery, before the CatchUp() that triggered it returns.
  virtual void ServerVersion(const absl::StatusOr<std::string>& version) = 0;
  virtual std::unique_ptr<Handler> NewHandler(const Collection& collection) = 0;
  // The server does not serve this kind, so all its known objects are gone.
  virtual void NotInstalled(const std::string& group, const std::string& kind) = 0;
  virtual void CoverageChanged() = 0;
};

// Watches every kind that a subscriber needs in one cluster, as CRDs are added, changed and
// removed.
class ClusterWatch {
 public:
  ClusterWatch(Credentials& credentials, Subscriber& subscriber, const Clock& clock,
               WatchTimings timings = {});
  ~ClusterWatch();

  v1::Coverage Coverage() const;
  ClusterIdentity& identity() { return identity_; }

  // Lists `scopes` again, in order, and blocks until the subscriber has received every change that
  // those lists show. Call from one thread at a time.
  absl::Status CatchUp(const std::vector<v1::Scope>& scopes);

  // Blocks until the first lists of `scopes` have ended. Returns when the last of them did, by
  // Clock::Elapsed(), unless one failed or anything in them has changed since.
  std::optional<absl::Duration> UnchangedSinceFirstLists(
      const std::vector<v1::Scope>& scopes) const;

  // Makes CatchUp() and the threads end soon.
  void Stop();

 private:
  using Reflectors = std::vector<std::shared_ptr<Reflector>>;

  void Run();
  absl::StatusOr<Discovered> DiscoverAndVerify();
  // Returns whether anything changed.
  bool ApplyDiscovery(const Discovered& discovered);
  absl::Status Rediscover();
  Reflectors ReflectorsFor(const v1::Scope& scope) const;

  Credentials& credentials_;
  Subscriber& subscriber_;
  const Clock& clock_;
  const WatchTimings timings_;
  Api discovery_api_;
  Api confirmation_api_;
  ClusterIdentity identity_;
  // Used only by the discovery thread.
  bool has_discovered_ = false;
  std::map<GroupKind, ExpectedKind> unserved_;

  mutable absl::Mutex mutex_;
  Reflectors reflectors_ ABSL_GUARDED_BY(mutex_);
  v1::Coverage unwatched_ ABSL_GUARDED_BY(mutex_);  // The coverage that no reflector reports.
  int64_t discoveries_started_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t discoveries_ended_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status last_discovery_ ABSL_GUARDED_BY(mutex_);
  bool must_discover_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace rollcall::kube
