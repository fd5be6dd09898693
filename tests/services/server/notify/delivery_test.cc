// A real engine and store on a simulated clock, with real receivers on loopback.

#include <absl/strings/str_split.h>

#include "services/common/times.h"
#include "services/providers/builtin.h"
#include "services/server/notify/messages.h"
#include "services/server/notify/payloads.h"
#include "services/server/notify/route_sender.h"
#include "tests/support/fake_server.h"
#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

class Notifications : public ::testing::Test {
 protected:
  explicit Notifications(AnyDatabase::Kind kind = AnyDatabase::kSqlite) : simulation(kind, {}) {
    o.AddWholeCluster();
    CollectorOptions options;
    (*options.hello.mutable_labels())["wave"] = "canary";
    agent = &simulation.Collect("eu", o, options);
    Connect();
  }

  void Connect() {
    sources.emplace(EventSources{
        .history = {simulation.store(), BuiltinProviders(), simulation.clock, &support_dates},
        .with_engine = [this](const auto& task) { task(simulation.engine()); },
        .external_url = "https://rollcall.example.com"});
    routes = Must(OpenRoutes(simulation.database()));
  }

  RouteSender& Start(Route route, const std::string& holder = "a") {
    route.name = "route";
    route.url = receiver.url() + "/hook";
    route.selector = Must(Selector::Parse(route.selector_text));
    RouteSender& sender = senders.emplace_back(std::move(route), sources.value(), *routes, holder);
    sender.Step();
    return sender;
  }

  void Run(absl::Duration time, absl::Duration step = absl::Seconds(5)) {
    for (; time > absl::ZeroDuration(); time -= step) {
      simulation.Advance(step, step);
      for (RouteSender& sender : senders) {
        while (sender.Step() == absl::ZeroDuration()) {
        }
      }
    }
  }

  // Pauses a pool in mid-upgrade, which makes it HELD at once, or lets it go on.
  void Hold(bool paused, const std::string& pool = "workers") {
    o.EditVersion(pool, ClusterApiObjects::kNew);
    o.Edit(pool, {{"paused", paused}});
  }

  void Apply(absl::Duration time = absl::Seconds(30)) {
    simulation.Apply(*agent, o);
    Run(time);
  }

  std::vector<json> Bodies() {
    std::vector<json> bodies;
    receiver.Change([&] { bodies = accepted; });
    return bodies;
  }

  // Such as "held workers", for each CloudEvent.
  std::vector<std::string> Events() {
    std::vector<std::string> events;
    for (const json& body : Bodies()) {
      const json& data = body["data"];
      events.push_back(data["event"].get<std::string>() + " " +
                       data["object"]["name"].get<std::string>());
    }
    return events;
  }

  void AnswerWith(FakeServer::Reply next) {
    receiver.Change([&] { reply = std::move(next); });
  }

  ClusterApiObjects o{ClusterApiObjects::kV1beta2};
  Simulation simulation;
  Simulation::Agent* agent = nullptr;
  SupportDates support_dates;
  FakeServer::Reply reply;
  std::vector<json> accepted;
  FakeServer receiver{[this](const FakeServer::Request& request) {
    if (reply.status == 200) accepted.push_back(json::parse(request.body));
    return reply;
  }};
  std::optional<EventSources> sources;
  std::unique_ptr<RouteStore> routes;
  std::list<RouteSender> senders;
};

TEST_F(Notifications, CarryTheCauseOfAStallOnceAndThenItsEnd) {
  Start({.events = {"stalled", "recovered"}});
  o.MakeDraining(
      "workers-a-0",
      "* Pod shop/cart-0: cannot evict pod as it would violate the pod's disruption budget.", 0);
  Apply(absl::Minutes(20));
  ASSERT_THAT(Events(), ElementsAre("stalled workers")) << "and not its cluster or fleet cluster";
  const json event = Bodies()[0];
  EXPECT_EQ(event["type"], "rollcall.v1.stalled");
  EXPECT_EQ(event["data"]["cluster"], "edge");
  EXPECT_EQ(event["data"]["summary"], "machinedeployment/workers in prod is STALLED for 15 min");
  EXPECT_THAT(event["data"]["cause"].get<std::string>(),
              HasSubstr("Pod shop/cart-0: cannot evict"));
  EXPECT_THAT(event["data"]["hint"].get<std::string>(), HasSubstr("kubectl get pdb -n shop"));
  EXPECT_THAT(
      event["data"]["url"].get<std::string>(),
      AllOf(HasSubstr("https://rollcall.example.com/pool?source=eu&"), HasSubstr("name=workers")));

  o.Remove("workers-a-0");
  o.AddMachine("workers-a", "successor");
  Apply();
  ASSERT_THAT(Events(), ElementsAre("stalled workers", "recovered workers"));
  EXPECT_THAT(Bodies()[1]["data"]["summary"].get<std::string>(),
              HasSubstr("is now READY after 20 min"));
}

TEST_F(Notifications, EndAStallWhenThePoolIsPausedButNotWhenItIsCreatedAgain) {
  Start({.events = {"stalled", "recovered"}});
  o.EditVersion("workers", ClusterApiObjects::kNew);
  Apply(absl::Minutes(16));
  o["workers"]["metadata"]["uid"] = "moved";
  o["workers-a"]["metadata"]["ownerReferences"][0]["uid"] = "moved";
  o.MakeDraining("workers-a-0", "", 60);
  o.AddSet("workers", "workers-b", 0);
  Apply();
  ASSERT_THAT(simulation.Verdict("md/workers"), Is(v1::STALLED));
  EXPECT_THAT(Events(), ElementsAre("stalled workers"));
  Hold(true);
  Apply();
  ASSERT_THAT(Events(), ElementsAre("stalled workers", "recovered workers"));
  EXPECT_THAT(Bodies()[1]["data"]["summary"].get<std::string>(), HasSubstr("is now HELD"));
}

TEST_F(Notifications, ResolveAnAlertThatAnEditedRouteNoLongerSelects) {
  Start({.type = Route::Type::kAlertmanager, .events = {"held"}});
  Hold(true);
  Apply();
  senders.clear();
  Start({.type = Route::Type::kAlertmanager, .events = {"held"}, .source = "us"});
  Run(absl::Minutes(3));
  ASSERT_THAT(Bodies(), SizeIs(2));
  EXPECT_LT(Bodies()[1][0]["endsAt"], FormatUtc(simulation.clock.Now()));
}

TEST_F(Notifications, DoNotReplayThePastToANewRoute) {
  Hold(true);
  Apply();
  simulation.GetVerdict("md/workers");
  Start({.events = {"held", "recovered", "wait-failed", "rollout-started"}});
  Run(absl::Minutes(1));
  EXPECT_THAT(Events(), IsEmpty());
}

TEST_F(Notifications, NameAClusterThatIsStuckForAReasonOfItsOwn) {
  Start({.events = {"stalled"}});
  o.Set("edge", "InfrastructureReady", "False", "NotReady", "the load balancer is gone");
  Apply(absl::Minutes(16));
  ASSERT_THAT(simulation.Verdict("cluster/edge"), Is(v1::STALLED));
  ASSERT_THAT(Bodies(), SizeIs(1));
  EXPECT_EQ(Bodies()[0]["data"]["object"]["kind"], "Cluster");
}

TEST_F(Notifications, GoOnlyToTheRoutesThatSelectThePool) {
  for (const auto& [route, expected] :
       std::vector<std::pair<Route, size_t>>{{{.source = "us-*"}, 0},
                                             {{.source = "us,e*"}, 1},
                                             {{.ns = "dev"}, 0},
                                             {{.ns = "prod"}, 1},
                                             {{.selector_text = "wave=late"}, 0},
                                             {{.selector_text = "wave=canary"}, 1}}) {
    senders.clear();
    ASSERT_EQ(routes->DeleteUnused({}, absl::InfiniteFuture()), absl::OkStatus());
    Route held = route;
    held.events = {"held"};
    Start(held);
    const size_t before = Bodies().size();
    Hold(true);
    Apply();
    Hold(false);
    Apply();
    EXPECT_EQ(Bodies().size() - before, expected)
        << route.source << route.ns << route.selector_text;
  }
}

TEST_F(Notifications, AreBoundedForAPoolThatFlapsAndEndInItsTrueState) {
  Start({.events = {"held", "recovered"}});
  for (int flap = 0; flap < 60; ++flap) {
    Hold(flap % 2 == 0);
    Apply();
  }
  EXPECT_THAT(Events(), SizeIs(5));
  o.EditVersion("workers", ClusterApiObjects::kOld);
  Apply(absl::Minutes(16));
  ASSERT_THAT(Events(), SizeIs(6));
  EXPECT_EQ(Events().back(), "recovered workers");
}

TEST_F(Notifications, BecomeOneChatMessageWhenManyPoolsAreStuckTogether) {
  for (int i = 0; i < 200; ++i) o.AddDeployment(absl::StrCat("pool-", i), 1);
  Apply();
  Start({.type = Route::Type::kSlack, .events = {"held"}});
  for (int i = 0; i < 200; ++i) Hold(true, absl::StrCat("pool-", i));
  Apply(absl::Minutes(1));
  ASSERT_THAT(Bodies(), SizeIs(1));
  EXPECT_THAT(Bodies()[0]["text"].get<std::string>(),
              AllOf(HasSubstr("200 held with `PAUSED`"), HasSubstr("And 180 more"),
                    SizeIs(::testing::Lt(16'383))));
  const json blocks = Bodies()[0]["blocks"];
  ASSERT_THAT(blocks, Not(IsEmpty()));
  for (const json& block : blocks) EXPECT_LE(block["text"]["text"].get<std::string>().size(), 3000);
}

TEST_F(Notifications, OutlastAReceiverThatIsDownForAnHourAndARestart) {
  const Route route{.events = {"held", "recovered", "machine-failed"}};
  Start(route);
  AnswerWith({.status = 503});
  Hold(true);
  Apply();
  o.MakeFailed("workers-a-1", "no capacity");
  Apply();
  EXPECT_GT(senders.back().statistics().failures, 0);
  senders.clear();  // As in a crash, which stores nothing more.
  simulation.RestartService();
  Connect();
  o.Remove("workers");
  simulation.Apply(*agent, o);
  Start(route);
  Run(absl::Hours(1), absl::Seconds(20));
  EXPECT_LT(receiver.requests().size(), 200);
  AnswerWith({});
  Run(absl::Minutes(2));
  EXPECT_THAT(Events(), ElementsAre("held workers", "machine-failed workers", "recovered workers",
                                    "recovered workers"));
  EXPECT_EQ(json::parse(receiver.requests()[0].body)["id"], Bodies().at(0)["id"]);
  EXPECT_EQ(senders.back().statistics().pending, 0);
}

TEST_F(Notifications, WaitAsLongAsAThrottlingReceiverAsks) {
  Start({.events = {"held"}});
  AnswerWith({.status = 429, .headers = {{"Retry-After", "120"}}});
  Hold(true);
  Apply(absl::Seconds(110));
  EXPECT_THAT(receiver.requests(), SizeIs(1));
  AnswerWith({});
  Run(absl::Seconds(20));
  EXPECT_THAT(Events(), ElementsAre("held workers"));
}

TEST_F(Notifications, DropOnlyAMessageThatIsRefusedAgainAndAgain) {
  RouteSender& sender = Start({.events = {"held"}});
  AnswerWith({.status = 400});
  Hold(true);
  Apply(absl::Minutes(10));
  EXPECT_THAT(receiver.requests(), SizeIs(10));
  EXPECT_EQ(sender.statistics().dropped, 1);
}

TEST_F(Notifications, TellOfASilentSourceButNotOfOneThatOnlyReconnects) {
  Start({.events = {"source-silent", "held", "recovered"}});
  Hold(true);
  Apply(absl::Minutes(2));
  agent->stream.reset();
  Run(absl::Seconds(10));
  simulation.Reconnect(*agent);
  Run(absl::Minutes(1));
  agent->stream.reset();
  Run(absl::Minutes(2));
  simulation.Reconnect(*agent);
  Run(absl::Seconds(20));
  EXPECT_THAT(Events(), ElementsAre("held workers", "source-silent ", "recovered "))
      << "UNKNOWN is no recovery";
}

TEST_F(Notifications, TellOfAnUpgradeAndOfAFewFailedWaitsButNotOfARepair) {
  Start({.events = {"rollout-started", "rollout-finished", "wait-failed"}});
  o.Remove("workers-a-0");
  Apply();
  o.AddMachine("workers-a", "successor");
  Apply();
  o.EditVersion("workers", ClusterApiObjects::kNew);
  Apply();
  for (int i = 0; i < 5; ++i) {
    simulation.GetVerdict("md/workers");
    Run(absl::Seconds(5));
  }
  o.Remove("workers");
  Apply();
  ASSERT_THAT(Events(),
              ElementsAre("rollout-started workers", "wait-failed workers", "wait-failed workers",
                          "wait-failed workers", "rollout-finished workers"));
  EXPECT_THAT(Bodies()[0]["data"]["summary"].get<std::string>(),
              HasSubstr("upgrade from v1.31.4 to v1.32.1"));
}

TEST_F(Notifications, TellOnceOfSupportThatIsEnding) {
  Start({.events = {"support-ending"}});
  Run(absl::Minutes(3));
  ASSERT_THAT(Events(), ElementsAre("support-ending edge"));
  EXPECT_THAT(Bodies()[0]["data"]["summary"].get<std::string>(),
              HasSubstr("is on 1.31, whose standard support ended"));
}

TEST_F(Notifications, KeepAnAlertFiringUnderTheSameLabelsUntilItIsResolved) {
  Start({.type = Route::Type::kAlertmanager, .events = {"held"}});
  Hold(true);
  Apply(absl::Seconds(150));
  Hold(false);
  Apply(absl::Minutes(3));
  const std::vector<json> bodies = Bodies();
  ASSERT_THAT(bodies, SizeIs(4));
  EXPECT_EQ(receiver.requests()[0].path, "/hook/api/v2/alerts");
  for (const json& body : bodies) EXPECT_EQ(body[0]["labels"], bodies[0][0]["labels"]);
  EXPECT_EQ(bodies[0][0]["labels"]["alertname"], "RollcallHeld");
  EXPECT_EQ(bodies[0][0]["labels"]["label_wave"], "canary");
  EXPECT_GT(bodies[2][0]["endsAt"], FormatUtc(simulation.clock.Now()));
  EXPECT_LT(bodies[3][0]["endsAt"], FormatUtc(simulation.clock.Now()));
}

class ReplicatedNotifications : public Notifications {
 protected:
  ReplicatedNotifications() : Notifications(AnyDatabase::kPostgres) {}
};

TEST_F(ReplicatedNotifications, AreSentByOneReplicaAndTakenOverFromOneThatFreezes) {
  const Route route{.events = {"held", "recovered"}};
  Start(route, "a");
  RouteSender& standby = Start(route, "b");
  Hold(true);
  Apply();
  EXPECT_FALSE(standby.statistics().is_sender);

  std::list<RouteSender> frozen;
  frozen.splice(frozen.end(), senders, senders.begin());
  Hold(false);
  Apply();
  EXPECT_TRUE(standby.statistics().is_sender);
  senders.splice(senders.end(), frozen);
  Run(absl::Seconds(30));
  EXPECT_THAT(Events(), ElementsAre("held workers", "recovered workers"));
}

TEST(SlackMessages, ListWhatIsStillStuckFirstInASummary) {
  std::vector<v1::Notification> notifications(30, SampleMessage("", Now()));
  for (int i = 0; i < 30; ++i) notifications[i].mutable_object()->set_name(absl::StrCat(i));
  notifications[0].set_event("stalled");
  notifications[0].set_summary("over");
  notifications[29].set_event("stalled");
  notifications[29].set_summary("ongoing");
  notifications.push_back(RecoveredMessage(notifications[0], v1::READY, Now()));
  const std::string text = json::parse(SlackRequest({}, notifications).body.value())["text"];
  EXPECT_THAT(text, AllOf(HasSubstr("`ongoing`"), Not(HasSubstr("`over`"))));
}

TEST(SlackMessages, LetNoMentionLinkOrMarkupThrough) {
  v1::Notification notification = SampleMessage("", Now());
  const std::string hostile =
      "<!channel> @here `*bold*` <https://evil.example|x> [a](http://evil.example)\x1b\xff";
  notification.set_cluster(hostile);
  notification.set_summary(hostile);
  notification.set_cause(hostile + "\n" + hostile);
  notification.set_hint(hostile);
  for (const size_t count : {1, 30}) {
    const json body = json::parse(SlackRequest({}, std::vector(count, notification)).body.value());
    const std::string text = body["text"];
    EXPECT_THAT(text, AllOf(Not(HasSubstr("<")), Not(HasSubstr("@here")), Not(HasSubstr("://"))));
    // Every other part is outside the code spans.
    const std::vector<std::string> parts = absl::StrSplit(text, '`');
    std::vector<std::string> outside;
    for (size_t i = 0; i < parts.size(); i += 2) outside.push_back(parts[i]);
    EXPECT_THAT(outside, Each(AllOf(Not(HasSubstr("bold")), Not(HasSubstr("evil")))));
    EXPECT_EQ(body["blocks"][0]["text"]["verbatim"], true);
  }
}

}  // namespace
}  // namespace rollcall::testing
