// Which lists a confirmation round makes, against a scripted server.

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "services/collector/collector.h"
#include "services/collector/kubernetes/kube_feed.h"
#include "services/common/simulated_clock.h"
#include "services/providers/builtin.h"
#include "tests/support/environment.h"
#include "tests/support/fake_server.h"
#include "tests/support/snapshot.h"

namespace rollcall::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr const char* kLabel = "cluster.x-k8s.io/deployment-name";

// A server of Machines, whose watch delivers only `events`.
class Confirmation : public ::testing::Test {
 protected:
  Confirmation() {
    for (int i = 0; i < 50; ++i) Put(absl::StrCat("other-", i), "other");
    Put("mine", "workers");
    Put("adopted", "");
  }

  void Put(const std::string& name, const std::string& pool) {
    server.Change([&] {
      json& metadata = machines[name]["metadata"];
      metadata = {{"uid", name},
                  {"name", name},
                  {"namespace", "prod"},
                  {"resourceVersion", std::to_string(++version)}};
      if (!pool.empty()) metadata["labels"][kLabel] = pool;
    });
  }

  FakeServer::Reply Answer(FakeServer::Request request) {
    if (request.path == "/apis") {
      return {.body = R"({"kind": "APIGroupList", "groups": [{"name": "cluster.x-k8s.io",
                          "preferredVersion": {"version": "v1beta2"}}]})"};
    }
    if (request.path == "/api/v1") return {.body = "{}"};
    if (request.path == "/apis/cluster.x-k8s.io/v1beta2") {
      return {.body = R"({"resources": [{"name": "machines", "kind": "Machine", "namespaced": true,
                          "verbs": ["list"]}]})"};
    }
    if (!request.path.ends_with("/machines")) return {.status = 404};
    if (request.parameters.contains("watch"))
      return {.body = std::exchange(events, ""), .hang = true};

    const std::string selector = request.parameters["labelSelector"];
    const bool is_whole = request.parameters["limit"] != "500";
    lists.push_back(is_whole ? "objects" : "metadata " + selector);
    json items = json::array();
    for (const auto& [name, machine] : machines) {
      const std::string pool =
          machine["metadata"].value("labels", json::object()).value(kLabel, "");
      if (!selector.ends_with(" notin (" + pool + ")")) items.push_back(machine);
    }
    return {.body = json{
                {"metadata", {{"resourceVersion", std::to_string(version)}}},
                {"items",
                 items}}.dump()};
  }

  // Returns once the machines are being watched.
  void Start(bool first_lists_confirm) {
    collector.emplace(
        CollectorOptions(),
        Must(NewKubeFeed({.server = server.url()}, {.first_lists_confirm = first_lists_confirm},
                         BuiltinProviders(), clock, {.catch_up = absl::Milliseconds(20)})),
        clock);
    ASSERT_TRUE(Eventually([this] {
      return std::ranges::any_of(server.requests(),
                                 [](const auto& r) { return r.parameters.contains("watch"); });
    }));
  }

  // The lists that a round on the machines of `pool`, or on all, makes.
  std::vector<std::string> Confirm(const std::string& pool = "") {
    v1::Scope scope = NewScope("cluster.x-k8s.io", "Machine", "prod");
    if (!pool.empty()) {
      scope.set_label(kLabel);
      scope.add_label_values(pool);
    }
    std::vector<std::string> made;
    server.Change([this] { lists.clear(); });
    EXPECT_EQ(collector->feed().Confirm({scope}), absl::OkStatus());
    server.Change([&] { made = lists; });
    return made;
  }

  std::map<std::string, json> machines;
  int version = 0;
  std::string events;
  std::vector<std::string> lists;
  FakeServer server{[this](const FakeServer::Request& request) { return Answer(request); }};
  SimulatedClock clock{Now()};
  std::optional<Collector> collector;
};

TEST_F(Confirmation, ListsOnePoolAndTheMachinesOfNone) {
  Start(false);
  Put("other-7", "other");
  EXPECT_THAT(Confirm("workers"), ElementsAre(absl::StrCat("metadata ", kLabel, " notin (other)")));
}

TEST_F(Confirmation, ListsEverythingIfLittleWouldBeLeftOut) {
  Start(false);
  EXPECT_THAT(Confirm("other"), ElementsAre("metadata "));
}

TEST_F(Confirmation, ANarrowRoundFindsEveryChangeToThePoolThatTheWatchMissed) {
  Start(false);
  const std::vector<std::function<void()>> changes = {
      [this] { Put("mine", "workers"); },
      [this] { Put("new", "workers"); },
      [this] { Put("new", "other"); },
      [this] { Put("adopted", ""); },
      [this] { server.Change([this] { machines.erase("mine"); }); },
      [this] { server.Change([this] { machines.erase("adopted"); }); }};
  for (size_t i = 0; i < changes.size(); ++i) {
    changes[i]();
    EXPECT_THAT(Confirm("workers"), ::testing::Contains("objects")) << i;
  }
}

TEST_F(Confirmation, TheFirstListCountsOnlyForASecond) {
  Start(true);
  EXPECT_THAT(Confirm(), IsEmpty());
  clock.Advance(absl::Seconds(2));
  EXPECT_THAT(Confirm(), ElementsAre("metadata "));
}

TEST_F(Confirmation, TheFirstListDoesNotCountOnceSomethingHasChanged) {
  events = json{{"type", "MODIFIED"}, {"object", machines["mine"]}}.dump() + "\n";
  Start(true);
  EXPECT_TRUE(Eventually([this] { return !Confirm().empty(); }));
}

}  // namespace
}  // namespace rollcall::testing
