#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "services/collector/kubernetes/client/discovery.h"
#include "services/collector/kubernetes/client/reflector.h"

namespace rollcall::kube {

// What to watch, and where to take it. Called from several threads.
class Subscriber {
 public:
  virtual ~Subscriber() = default;

  virtual bool WantsGroup(const std::string& group) const = 0;
  // Kinds whose absence is worth reporting, as {group, kind}.
  virtual std::vector<std::pair<std::string, std::string>> Expected() const = 0;
  // Chooses among the versions in which a kind is served. NOT_FOUND if the kind is of no interest;
  // any other error says why no version will do.
  virtual absl::StatusOr<std::string> ChooseVersion(
      const std::string& group, const std::string& kind,
      const std::vector<std::string>& served) const = 0;
  // The parts of a collection to watch: by namespace, and narrowed by field. None if it is of no
  // use in this cluster.
  virtual std::vector<Collection> Narrow(Collection whole, const Discovered& cluster) const = 0;

  // Follows each discovery, and comes before the CatchUp() that asked for it returns.
  virtual void ServerVersion(const absl::StatusOr<std::string>& version) = 0;
  virtual std::unique_ptr<Handler> NewHandler(const Collection& collection) = 0;
  // The server does not serve this kind, so whatever was known of it is gone.
  virtual void NotInstalled(const std::string& group, const std::string& kind) = 0;
  virtual void CoverageChanged() = 0;
};

// Follows every kind that a subscriber wants in one cluster, as CRDs come, change and go.
class ClusterWatch {
 public:
  ClusterWatch(Credentials& credentials, Subscriber& subscriber, const Clock& clock,
               WatchTimings timings = {});
  ~ClusterWatch();

  v1::Coverage Coverage() const;

  // Reads `scopes` afresh, in order, and returns once the subscriber has been given all that the
  // reads show. For one thread at a time.
  absl::Status CatchUp(const std::vector<v1::Scope>& scopes);

  // Makes CatchUp() and the threads end soon.
  void Stop();

 private:
  using Reflectors = std::vector<std::shared_ptr<Reflector>>;

  void Run();
  // Returns whether anything changed.
  bool ApplyDiscovery(const Discovered& discovered);
  absl::Status Rediscover();
  Reflectors ReflectorsFor(const v1::Scope& scope) const;

  Credentials& credentials_;
  Subscriber& subscriber_;
  const Clock& clock_;
  const WatchTimings timings_;
  Api discovery_api_;
  Api barrier_api_;

  mutable absl::Mutex mutex_;
  Reflectors reflectors_ ABSL_GUARDED_BY(mutex_);
  v1::Coverage unwatched_ ABSL_GUARDED_BY(mutex_);  // All of the coverage but the reflectors'.
  int64_t discoveries_begun_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t discoveries_ended_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status last_discovery_ ABSL_GUARDED_BY(mutex_);
  bool must_discover_ ABSL_GUARDED_BY(mutex_) = false;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace rollcall::kube
