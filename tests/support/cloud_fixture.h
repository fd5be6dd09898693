#pragma once

#include "services/collector/polling/polling_feed.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {

// A cloud's collector and, once Link() is called, one for a cluster's Nodes. The cloud is polled
// only by Poll() and for confirmation rounds.
class CloudFixture : public ::testing::Test {
 protected:
  explicit CloudFixture(LinkPolicy policy = {}) : simulation(Now(), {.links = std::move(policy)}) {}

  void StartCloud(CloudApis apis, const std::string& source = "cloud") {
    cloud = &simulation.Collect(
        source, NewPollingFeed(std::move(apis), absl::InfiniteDuration(), simulation.clock));
    Poll().IgnoreError();
  }
  absl::Status Poll() {
    absl::Status status = cloud->collector->feed().Confirm({});
    simulation.RunUntilIdle();
    return status;
  }
  void Link(const std::string& endpoint = "") {
    CollectorOptions options;
    options.hello.set_endpoint(endpoint);
    inside = &simulation.Collect("inside", nodes, std::move(options));
  }
  // Delivers every change to the cloud and to `nodes`.
  void Sync() {
    if (inside != nullptr) simulation.Apply(*inside, nodes);
    Poll().IgnoreError();
  }
  v1::Verdict Status(const std::string& words) {
    Sync();
    return simulation.Verdict(words);
  }
  // Lets time pass, with a poll every minute.
  void PassMinutes(int minutes) {
    for (int i = 0; i < minutes; ++i) {
      Sync();
      simulation.Advance(absl::Minutes(1), absl::Seconds(10));
    }
  }
  std::shared_ptr<RecordingWaiter> WaitForADay(const std::string& words) {
    return simulation.Wait(words, [](v1::WaitForReadyRequest& request) {
      request.mutable_timeout()->set_seconds(86400);
    });
  }

  Snapshot nodes;
  Simulation simulation;
  Simulation::Agent* cloud = nullptr;
  Simulation::Agent* inside = nullptr;
};

}  // namespace rollcall::testing
