#include "services/collector/polling/polling_feed.h"

#include <future>
#include <list>
#include <set>
#include <thread>

#include <absl/strings/str_join.h>
#include <absl/synchronization/notification.h>

#include "services/collector/polling/poller.h"
#include "services/common/status_macros.h"

namespace rollcall {
namespace {

class PollingFeed final : public Feed {
 public:
  PollingFeed(CloudApis apis, absl::Duration interval, const Clock& clock) : interval_(interval) {
    for (std::unique_ptr<CloudApi>& api : apis) pollers_.emplace_back(std::move(api), clock);
  }

  ~PollingFeed() override {
    Stop();
    for (std::thread& thread : threads_) thread.join();
  }

  absl::StatusOr<std::string> Identify() override {
    std::set<std::string> identities;
    for (Poller& poller : pollers_) {
      ASSIGN_OR_RETURN(std::string identity, poller.Identify());
      if (!identity.empty()) identities.insert(std::move(identity));
    }
    return absl::StrJoin(identities, ", ");
  }

  void Start(Observer& observer) override {
    observer_ = &observer;
    observer.CoverageChanged();
    if (interval_ == absl::InfiniteDuration()) return;
    for (Poller& poller : pollers_) {
      threads_.emplace_back([this, &poller] {
        do {
          poller.Poll({}, *observer_).IgnoreError();  // The coverage reports it.
        } while (!stop_.WaitForNotificationWithTimeout(interval_));
      });
    }
  }

  void Stop() final {
    for (Poller& poller : pollers_) poller.Cancel();
    if (!stop_.HasBeenNotified()) stop_.Notify();
  }

  v1::Coverage Coverage() const override {
    v1::Coverage coverage;
    coverage.set_discovered(true);
    for (const Poller& poller : pollers_) coverage.MergeFrom(poller.Coverage());
    return coverage;
  }

  absl::Status Confirm(std::vector<v1::Scope> scopes) override {
    std::vector<std::future<absl::Status>> polls;
    for (Poller& poller : pollers_)
      polls.push_back(
          std::async(std::launch::async, [&] { return poller.Poll(scopes, *observer_); }));
    absl::Status status;
    for (std::future<absl::Status>& poll : polls) status.Update(poll.get());
    return status;
  }

 private:
  const absl::Duration interval_;
  Observer* observer_ = nullptr;
  std::list<Poller> pollers_;
  absl::Notification stop_;
  std::vector<std::thread> threads_;
};

}  // namespace

std::unique_ptr<Feed> NewPollingFeed(CloudApis apis, absl::Duration interval, const Clock& clock) {
  return std::make_unique<PollingFeed>(std::move(apis), interval, clock);
}

}  // namespace rollcall
