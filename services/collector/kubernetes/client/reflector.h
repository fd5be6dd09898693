#pragma once

#include <memory>
#include <optional>
#include <string>
#include <thread>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/synchronization/mutex.h>

#include "rollcall/v1/coverage.pb.h"
#include "services/collector/kubernetes/client/api.h"
#include "services/collector/kubernetes/client/identity.h"
#include "services/collector/kubernetes/client/selection.h"

namespace rollcall::kube {

// Receives one reflector's events, on that reflector's thread. A Json is valid only during the
// call.
class Handler {
 public:
  virtual ~Handler() = default;

  // A list takes effect only at EndList(). If it fails, BeginList() is called again.
  virtual void BeginList() = 0;
  virtual void ListItem(JsonParser& parser, const Json& object) = 0;
  // Any object missing from the list has been deleted. After the first list, `gap_since` is the
  // start of the period in which individual changes were not observed. `missed_changes` means that
  // some object changed in that period, while the watch was broken or behind.
  virtual void EndList(std::optional<absl::Time> gap_since, bool missed_changes) = 0;

  virtual void Put(JsonParser& parser, const Json& object) = 0;
  virtual void Delete(JsonParser& parser, const Json& object) = 0;
};

struct WatchTimings {
  // A watch is renewed after a random time between one and two times this. Together with the grace
  // period, that bounds how long a dead connection goes undetected, and is less than the 3 minutes
  // after which evidence is stale.
  absl::Duration watch = absl::Minutes(1);
  // Replaces `watch` after a watch that lasted this long is cut, until the next periodic relist.
  // Load balancers cut idle connections after as little as 20 seconds, and only a watch that ends
  // cleanly shows that the cache is current.
  absl::Duration short_watch = absl::Seconds(8);
  absl::Duration dead_connection_grace = absl::Seconds(30);
  absl::Duration first_retry = absl::Milliseconds(500);
  absl::Duration max_retry = absl::Seconds(15);
  // How long a watch may take to catch up with a confirmation's list before the reflector relists.
  absl::Duration catch_up = absl::Milliseconds(500);
  // The interval between full relists. A restored or lagging server can leave a watch silent
  // without an error.
  absl::Duration relist = absl::Hours(1);
  absl::Duration discovery = absl::Seconds(30);
};

// Lists one collection and then watches it, on its own thread, until it is stopped.
class Reflector {
 public:
  // `on_change` is called when the status or problem in Coverage() changes. `not_found` means that
  // the server no longer serves the collection.
  Reflector(Collection collection, Credentials& credentials, ClusterIdentity& identity,
            const Clock& clock, WatchTimings timings, std::unique_ptr<Handler> handler,
            std::function<void(bool not_found)> on_change);
  ~Reflector();

  const Collection& collection() const { return collection_; }
  v1::ScopeCoverage Coverage() const;
  bool HasObjects() const;

  // A read barrier. Lists at least the objects in `scope` through `api`, and blocks until the
  // handler has received every change that the list shows.
  absl::Status CatchUp(Api& api, const v1::Scope& scope);

  // Blocks until the first list has ended. Returns when that was, by Clock::Elapsed(), unless it
  // failed or anything has changed since.
  std::optional<absl::Duration> UnchangedSinceFirstList() const;

  // Makes the thread and any CatchUp() end soon.
  void Stop();
  // Stops, and blocks until the handler can no longer be called.
  void Join();

 private:
  struct ObjectVersion {
    std::string version;
    SelectableFields fields;

    friend bool operator==(const ObjectVersion&, const ObjectVersion&) = default;
  };
  using Objects = absl::flat_hash_map<std::string, ObjectVersion>;  // By uid.

  void Run();
  absl::Status List(bool check_identity);
  absl::Status Watch(absl::Duration duration);
  // OUT_OF_RANGE if resuming the watch might leave the cache wrong.
  absl::Status CheckNotRestored();
  // Returns the list's own resourceVersion.
  static absl::StatusOr<std::string> ListVersions(Api& api, const Collection& collection,
                                                  Objects& listed);
  void RecordResult(const absl::Status& status, bool listing);
  void AwaitFirstList() const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  // The parts of `scope` that are worth listing apart, or else the whole of it.
  std::vector<Selection> SelectionsFor(const v1::Scope& scope) const;
  absl::Status CatchUpWith(Api& api, const Selection& selection);
  bool HasReached(const Objects& listed, const std::string& version,
                  const Selection& selection) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  absl::Status AwaitNewList() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Collection collection_;
  ClusterIdentity& identity_;
  const Clock& clock_;
  const WatchTimings timings_;
  const std::unique_ptr<Handler> handler_;
  const std::function<void(bool)> on_change_;
  Api api_;

  mutable absl::Mutex mutex_;
  v1::ScopeCoverage::Status status_ ABSL_GUARDED_BY(mutex_) = v1::ScopeCoverage::LISTING;
  std::string problem_ ABSL_GUARDED_BY(mutex_);
  // The handler has received every change up to this version, which was the latest at
  // `current_at_`.
  std::string resource_version_ ABSL_GUARDED_BY(mutex_);
  absl::Duration current_at_ ABSL_GUARDED_BY(mutex_);
  Objects objects_ ABSL_GUARDED_BY(mutex_);
  // While CatchUp() runs, the uids of the objects that the watch has seen deleted.
  std::optional<absl::flat_hash_set<std::string>> deleted_ ABSL_GUARDED_BY(mutex_);
  bool must_list_ ABSL_GUARDED_BY(mutex_) = true;
  int64_t lists_started_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t lists_ended_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status last_list_ ABSL_GUARDED_BY(mutex_);
  std::optional<absl::Duration> unchanged_since_first_list_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace rollcall::kube
