#pragma once

#include <memory>
#include <optional>
#include <string>
#include <thread>

#include <absl/container/flat_hash_map.h>
#include <absl/synchronization/mutex.h>

#include "rollcall/v1/coverage.pb.h"
#include "services/collector/kubernetes/client/api.h"

namespace rollcall::kube {

// Takes what one reflector observes, on that reflector's thread. A Json lasts only for the call.
class Handler {
 public:
  virtual ~Handler() = default;

  // A list counts only once it has ended; one that fails is simply begun again.
  virtual void BeginList() = 0;
  virtual void ListItem(JsonParser& parser, const Json& object) = 0;
  // Whatever the list lacks has been deleted. After the first list, `gap_since` is the start of
  // the time whose changes were not seen one by one.
  virtual void EndList(std::optional<absl::Time> gap_since) = 0;

  virtual void Put(JsonParser& parser, const Json& object) = 0;
  virtual void Delete(JsonParser& parser, const Json& object) = 0;
};

struct WatchTimings {
  // A watch is renewed after one to two of these. With the grace, that is under the 3 minutes after
  // which evidence is stale, and it bounds how long a dead connection goes unnoticed.
  absl::Duration watch = absl::Minutes(1);
  absl::Duration dead_connection_grace = absl::Seconds(30);
  absl::Duration first_retry = absl::Milliseconds(500);
  absl::Duration max_retry = absl::Seconds(15);
  // How long a watch may take to catch up with a confirmation's read before it is relisted.
  absl::Duration catch_up = absl::Milliseconds(500);
  // A restored or lagging server can leave a watch silent without an error.
  absl::Duration relist = absl::Hours(1);
  absl::Duration discovery = absl::Seconds(30);
};

// Lists one collection and then watches it, on a thread of its own, for as long as it lives.
class Reflector {
 public:
  // `on_change` is called when Coverage() has another status or problem; `vanished` says that the
  // server no longer serves the collection.
  Reflector(Collection collection, Credentials& credentials, const Clock& clock,
            WatchTimings timings, std::unique_ptr<Handler> handler,
            std::function<void(bool vanished)> on_change);
  ~Reflector();

  const Collection& collection() const { return collection_; }
  v1::ScopeCoverage Coverage() const;

  // The barrier. Reads the collection (in `ns`, if not empty) through `api`, and returns once the
  // handler has been given everything that the read shows.
  absl::Status CatchUp(Api& api, const std::string& ns);

  // Makes the thread and any CatchUp() end soon.
  void Stop();
  // Stops, and returns once the handler will be called no more.
  void Join();

 private:
  struct Seen {
    std::string version;
    std::string ns;
  };
  using Objects = absl::flat_hash_map<std::string, Seen>;  // By uid.

  void Run();
  absl::Status List();
  absl::Status Watch();
  void Note(const absl::Status& status, bool listing);
  bool HasReached(const Objects& listed, const std::string& version, const std::string& ns) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  absl::Status AwaitNewList() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Collection collection_;
  const Clock& clock_;
  const WatchTimings timings_;
  const std::unique_ptr<Handler> handler_;
  const std::function<void(bool)> on_change_;
  Api api_;

  mutable absl::Mutex mutex_;
  v1::ScopeCoverage::Status status_ ABSL_GUARDED_BY(mutex_) = v1::ScopeCoverage::LISTING;
  std::string problem_ ABSL_GUARDED_BY(mutex_);
  // The handler has been given everything up to this version, which was the latest at
  // `current_at_`.
  std::string position_ ABSL_GUARDED_BY(mutex_);
  absl::Duration current_at_ ABSL_GUARDED_BY(mutex_);
  Objects objects_ ABSL_GUARDED_BY(mutex_);
  bool must_list_ ABSL_GUARDED_BY(mutex_) = true;
  int64_t lists_begun_ ABSL_GUARDED_BY(mutex_) = 0;
  int64_t lists_ended_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Status last_list_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace rollcall::kube
