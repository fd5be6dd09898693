// List and watch against a scripted server, for failures that a real one rarely produces.

#include <deque>

#include <absl/algorithm/container.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <gmock/gmock.h>

#include "services/collector/kubernetes/client/discovery.h"
#include "services/collector/kubernetes/client/reflector.h"
#include "tests/support/environment.h"
#include "tests/support/fake_server.h"

namespace rollcall::kube {
namespace {

using ::testing::ElementsAre;
using testing::Eventually;
using testing::FakeServer;
using ::testing::HasSubstr;
using testing::Must;
using Reply = FakeServer::Reply;

std::string Node(const std::string& name, int version) {
  return absl::StrCat(R"({"metadata":{"uid":")", name, R"(","resourceVersion":")", version,
                      R"("}})");
}
Reply List(int version, const std::string& items, const std::string& next = "") {
  return {.body = absl::StrCat(R"({"metadata":{"resourceVersion":")", version, R"(","continue":")",
                               next, R"("},"items":)", items.empty() ? "null" : "[" + items + "]",
                               "}")};
}
std::string Event(const std::string& type, const std::string& object) {
  return absl::StrCat(R"({"type":")", type, R"(","object":)", object, "}\n");
}

class Watch : public ::testing::Test {
 protected:
  // Appends a description of each call to `calls`.
  class RecordingHandler final : public Handler {
   public:
    explicit RecordingHandler(Watch& test) : test_(test) {}
    void BeginList() override { listed_.clear(); }
    void ListItem(JsonParser& /*parser*/, const Json& object) override {
      listed_.push_back(Name(object));
    }
    void EndList(std::optional<absl::Time> gap_since, bool /*missed_changes*/) override {
      Log((gap_since ? "relist " : "list ") + absl::StrJoin(listed_, ","));
    }
    void Put(JsonParser& /*parser*/, const Json& object) override { Log("put " + Name(object)); }
    void Delete(JsonParser& /*parser*/, const Json& object) override {
      Log("delete " + Name(object));
    }

   private:
    static std::string Name(const Json& object) { return object["metadata"]["uid"].String(); }
    void Log(const std::string& call) {
      test_.server.Change([&] { test_.calls.push_back(call); });
    }

    Watch& test_;
    std::vector<std::string> listed_;
  };

  // The last list reply repeats. Once the scripted watches run out, later ones hang.
  Reply Answer(const FakeServer::Request& request) {
    const bool watch = request.parameters.contains("watch");
    std::deque<Reply>& script = watch ? watches : lists;
    if (script.empty()) return {.hang = true};
    Reply reply = script.front();
    if (watch || script.size() > 1) script.pop_front();
    return reply;
  }

  void Start() {
    reflector.emplace(nodes, credentials, identity, clock, timings,
                      std::make_unique<RecordingHandler>(*this), [](bool) {});
  }
  // The value of a parameter in each list or watch so far, once there have been `count`.
  std::vector<std::string> RequestParameters(bool watch, const std::string& parameter,
                                             size_t count) {
    std::vector<std::string> values;
    Eventually([&] {
      values.clear();
      for (FakeServer::Request& request : server.requests()) {
        if (request.parameters.contains("watch") == watch)
          values.push_back(request.parameters[parameter]);
      }
      return values.size() >= count;
    });
    values.resize(std::min(count, values.size()));
    return values;
  }
  std::vector<std::string> WatchedFrom(size_t count) {
    return RequestParameters(true, "resourceVersion", count);
  }
  std::vector<std::string> HandlerCalls() {
    std::vector<std::string> copy;
    server.Change([&] { copy = calls; });
    return copy;
  }
  absl::Status CatchUpWith(const Reply& list) {
    server.Change([&] { lists = {list}; });
    Api api(credentials);
    return reflector->CatchUp(api, {});
  }

  std::deque<Reply> lists = {List(10, Node("a", 3) + "," + Node("b", 5))};
  std::deque<Reply> watches;
  std::vector<std::string> calls;
  FakeServer server{[this](const FakeServer::Request& request) { return Answer(request); }};
  SystemClock clock;
  Credentials credentials{{.server = server.url()}, clock};
  Collection nodes{.version = "v1", .kind = "Node", .plural = "nodes", .namespaced = false};
  WatchTimings timings{.first_retry = absl::Milliseconds(2),
                       .max_retry = absl::Milliseconds(10),
                       .catch_up = absl::Milliseconds(20)};
  ClusterIdentity identity;
  std::optional<Reflector> reflector;
};

TEST_F(Watch, AListFollowsItsPagesAndTheWatchStartsFromItsVersion) {
  lists = {List(10, Node("a", 3), "x/1+"), List(10, "", "2"), List(10, Node("b", 5))};
  Start();
  EXPECT_THAT(WatchedFrom(1), ElementsAre("10"));
  EXPECT_THAT(RequestParameters(false, "continue", 3), ElementsAre("", "x/1+", "2"));
  EXPECT_THAT(HandlerCalls(), ElementsAre("list a,b"));
}

TEST_F(Watch, AnExpiredPageTokenStartsTheListOver) {
  lists = {List(10, Node("gone", 3), "1"),
           {410, R"({"metadata":{"continue":"fresh"}})"},
           List(12, Node("b", 5))};
  Start();
  EXPECT_THAT(WatchedFrom(1), ElementsAre("12"));
  EXPECT_THAT(RequestParameters(false, "continue", 3), ElementsAre("", "1", ""));
  EXPECT_THAT(HandlerCalls(), ElementsAre("list b"));
}

TEST_F(Watch, AFailedListIsNeverAnEmptyOne) {
  lists = {List(10, Node("a", 3), "1"),
           {502, "<html>Bad Gateway</html>"},
           {200, "<html>Log in</html>"},
           {200, "{}"},
           List(12, Node("b", 5))};
  Start();
  EXPECT_THAT(WatchedFrom(1), ElementsAre("12"));
  EXPECT_THAT(HandlerCalls(), ElementsAre("list b"));
}

TEST_F(Watch, ResumesAfterTheLastCompleteEventOrBookmark) {
  watches = {
      {.body = Event("ADDED", Node("c", 11)) + Event("DELETED", Node("a", 12)) + R"({"type":"ADD)"},
      {.body = Event("BOOKMARK", Node("", 20))}};
  Start();
  EXPECT_THAT(WatchedFrom(3), ElementsAre("10", "12", "20"));
  EXPECT_THAT(HandlerCalls(), ElementsAre("list a,b", "put c", "delete a"));
}

TEST_F(Watch, RelistsAfter410GoneOrAMalformedEvent) {
  lists.insert(lists.end(), {List(20, Node("a", 3)), List(30, ""), List(40, "")});
  watches = {{410, "{}"}, {.body = Event("ERROR", R"({"code":410})")}, {.body = "garbage\n"}};
  Start();
  EXPECT_THAT(WatchedFrom(4), ElementsAre("10", "20", "30", "40"));
  EXPECT_THAT(HandlerCalls(), ElementsAre("list a,b", "relist a", "relist ", "relist "));
}

TEST_F(Watch, AfterALostConnectionRelistsOnlyIfTheServerMayHaveBeenRestored) {
  const Reply newer = List(20, Node("a", 15) + "," + Node("b", 5));
  const Reply earlier = List(8, Node("a", 3) + "," + Node("b", 5));
  const Reply undone = List(30, Node("a", 2) + "," + Node("b", 5));
  const Reply missing = List(40, Node("a", 2));
  lists.insert(lists.end(), {newer, earlier, earlier, undone, undone, missing});
  watches.assign(4, {503, "{}"});
  Start();
  EXPECT_THAT(WatchedFrom(5), ElementsAre("10", "10", "8", "30", "40"));
}

TEST_F(Watch, ThrottlingAndServerErrorsKeepThePosition) {
  lists.push_front({429, "{}", {{"Retry-After", "0"}}});
  watches = {{429, "{}"}, {.body = Event("ERROR", R"({"code":429})")}, {503, "{}"}};
  Start();
  EXPECT_THAT(WatchedFrom(4), ElementsAre("10", "10", "10", "10"));
  EXPECT_THAT(HandlerCalls(), ElementsAre("list a,b"));
}

TEST_F(Watch, ReadsRetryAfter) {
  watches = {{429, "{}", {{"Retry-After", "7"}}},
             {.body = Event("ERROR", R"({"code":429,"details":{"retryAfterSeconds":9}})")}};
  Api api(credentials);
  for (const int seconds : {7, 9}) {
    EXPECT_TRUE(absl::IsResourceExhausted(api.Watch(nodes, "1", absl::Minutes(1), {}, nullptr)));
    EXPECT_EQ(api.retry_after(), absl::Seconds(seconds));
  }
}

TEST_F(Watch, ADeadConnectionTimesOut) {
  lists.push_back(List(11, Node("a", 11) + "," + Node("b", 5)));
  timings.watch = timings.dead_connection_grace = absl::Milliseconds(100);
  watches = {{.body = Event("MODIFIED", Node("a", 11)), .hang = true}};
  Start();
  EXPECT_EQ(WatchedFrom(3).size(), 3);
  EXPECT_THAT(reflector->Coverage().problem(), HasSubstr("Timeout"));
}

TEST_F(Watch, ForbiddenIsReportedUntilPermissionIsGiven) {
  lists = {{403, R"({"message":"cannot list nodes"})"}};
  Start();
  ASSERT_TRUE(Eventually(
      [this] { return reflector->Coverage().status() == v1::ScopeCoverage::FORBIDDEN; }));
  EXPECT_EQ(reflector->Coverage().problem(), "cannot list nodes");
  EXPECT_THAT(HandlerCalls(), ElementsAre());
  ASSERT_TRUE(CatchUpWith(List(10, "")).ok());
  EXPECT_EQ(reflector->Coverage().status(), v1::ScopeCoverage::WATCHING);
}

TEST_F(Watch, CatchUpAcceptsAnIdleWatchThatIsCurrent) {
  Start();
  WatchedFrom(1);
  ASSERT_TRUE(CatchUpWith(List(99, Node("a", 3) + "," + Node("b", 5))).ok());
  EXPECT_THAT(HandlerCalls(), ElementsAre("list a,b"));
  EXPECT_THAT(server.requests().back().headers.at("Accept"),
              HasSubstr("PartialObjectMetadataList"));
}

TEST_F(Watch, CatchUpRelistsAfterAMissedChangeDeletionOrRestore) {
  Start();
  WatchedFrom(1);
  ASSERT_TRUE(CatchUpWith(List(20, Node("a", 15) + "," + Node("b", 5))).ok());
  ASSERT_TRUE(CatchUpWith(List(30, Node("a", 15))).ok());
  ASSERT_TRUE(CatchUpWith(List(8, Node("a", 3))).ok());
  EXPECT_THAT(HandlerCalls(), ElementsAre("list a,b", "relist a,b", "relist a", "relist a"));
  EXPECT_FALSE(CatchUpWith({500, "{}"}).ok());
}

TEST_F(Watch, CatchUpRelistsWhenARestoredServerHasPassedTheCachedVersion) {
  Start();
  WatchedFrom(1);
  // Each list is newer than the cache, but has an object that is older, or was deleted long ago.
  ASSERT_TRUE(CatchUpWith(List(20, Node("a", 2) + "," + Node("b", 5))).ok());
  ASSERT_TRUE(CatchUpWith(List(30, Node("a", 2) + "," + Node("b", 5) + "," + Node("c", 1))).ok());
  EXPECT_THAT(HandlerCalls(), ElementsAre("list a,b", "relist a,b", "relist a,b,c"));
}

TEST_F(Watch, DiscoveryDistinguishesAFailingGroupFromAMissingOne) {
  const std::string resources =
      R"({"resources":[{"name":"flocks","kind":"Flock","verbs":["list"]},{"name":"flocks/status","kind":"Flock","verbs":["list"]}]})";
  lists = {{.body = R"({"kind":"APIGroupList","groups":[
             {"name":"a","preferredVersion":{"version":"v2"},"versions":[{"version":"v1"},{"version":"v2"}]},
             {"name":"unwanted","versions":[{"version":"v1"}]}, {"name":"b","versions":[{"version":"v1"}]}]})"},
           {.body = resources},
           {.body = resources},
           {503, "{}"}};
  Api api(credentials);
  const Discovered found =
      Must(Discover(api, [](const std::string& group) { return group.size() == 1; }));
  ASSERT_EQ(found.collections.size(), 2);
  EXPECT_EQ(found.collections[0].Path(), "/apis/a/v2/flocks");
  EXPECT_THAT(found.failed_groups, ElementsAre(::testing::Key("b")));
}

TEST_F(Watch, AnObjectBeyondTheParsersLimitsDoesNotHideTheOthers) {
  const std::string deep = std::string(2000, '[') + std::string(2000, ']');
  lists = {List(10, R"({"metadata":{"uid":"odd"},"big":100000000000000000000,"deep":)" + deep +
                        "}," + Node("b", 5))};
  Start();
  WatchedFrom(1);
  EXPECT_THAT(HandlerCalls(), ElementsAre("list odd,b"));
}

TEST_F(Watch, AProxyIsUsedWhenTheKubeconfigNamesOne) {
  FakeServer target([](const FakeServer::Request&) { return Reply{500}; });
  Credentials proxied({.server = target.url(), .connection = {.proxy = server.url()}}, clock);
  ASSERT_TRUE(Api(proxied).Get("/apis").ok());
  EXPECT_EQ(server.requests().at(0).path, target.url() + "/apis");
}

}  // namespace
}  // namespace rollcall::kube
