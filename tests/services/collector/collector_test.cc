// Both ends of the Sync stream. Acknowledged batches are stored once, and the others are resent.

#include <absl/algorithm/container.h>

#include "tests/support/simulation.h"

namespace rollcall::testing {
namespace {

using Entry = v1::HistoryEntry;
using Objects = ClusterApiObjects;

class Sync : public ::testing::Test {
 protected:
  Sync() { o.AddWholeCluster(); }

  int64_t Count(Entry::Type type, const std::string& name = "") {
    return absl::c_count_if(simulation.History("cluster/edge"), [&](const Entry& entry) {
      return entry.type() == type && (name.empty() || entry.object().name() == name);
    });
  }
  // Makes `count` separate changes to the workers.
  void Churn(Simulation::Agent& agent, int count) {
    for (int i = 0; i < count; ++i) {
      o.Edit("workers", json::object());
      simulation.Apply(agent, o);
    }
  }
  v1::Source OnlySource() { return Must(simulation.engine().ListSources({})).sources(0); }

  Objects o{Objects::kV1beta2};
  Simulation simulation;
};

TEST_F(Sync, IrrelevantChangesSendNoDelta) {
  o.AddNode("workers-a-0");
  Simulation::Agent& agent = simulation.Collect("eu", o);
  const Revision before = simulation.engine().revision();
  o["node-workers-a-0"]["status"]["conditions"][0]["lastHeartbeatTime"] = kNow;
  o["workers"]["metadata"].update(
      {{"resourceVersion", "7"}, {"managedFields", json::array({{{"manager", "kubectl"}}})}});
  o["workers"]["metadata"]["annotations"] = {
      {"kubectl.kubernetes.io/last-applied-configuration", "{}"}};
  agent.feed->Set(o);
  agent.feed->Deliver();
  EXPECT_FALSE(agent.collector->Next({}).has_value());
  simulation.Advance(absl::Minutes(5));
  EXPECT_EQ(simulation.engine().revision(), before);
}

TEST_F(Sync, ChangesMadeWhileDisconnectedArriveOnceAndInOrder) {
  Simulation::Agent& agent = simulation.Collect("eu", o);
  agent.stream.reset();
  Churn(agent, 5);
  simulation.RestartService(absl::Seconds(5));
  simulation.Reconnect(agent);
  EXPECT_EQ(Count(Entry::CHANGED, "workers"), 5);
  EXPECT_EQ(Count(Entry::GAP), 0);
  EXPECT_EQ(simulation.Verdict("md/workers").generation(), 6);
}

TEST_F(Sync, NothingIsAcknowledgedOrAppliedUnlessStored) {
  Simulation::Agent& agent = simulation.Collect("eu", o);
  simulation.disk_full = true;
  Churn(agent, 3);
  EXPECT_TRUE(absl::IsUnavailable(agent.stream->status()));
  EXPECT_FALSE(simulation.engine().health().ok());
  const v1::Verdict verdict = simulation.Verdict("md/workers");
  EXPECT_THAT(verdict, Is(v1::UNKNOWN));
  EXPECT_EQ(verdict.generation(), 1);

  simulation.disk_full = false;
  simulation.Reconnect(agent);
  EXPECT_EQ(Count(Entry::CHANGED, "workers"), 3);
  EXPECT_THAT(simulation.Verdict("md/workers"), Is(v1::READY));
}

TEST_F(Sync, AFullSendQueueCausesASnapshotAndAGap) {
  Simulation::Agent& agent = simulation.Collect("eu", o, {.max_unsent_bytes = 8000});
  agent.stream.reset();
  o.Remove("cp-2");
  Churn(agent, 40);
  simulation.Reconnect(agent);
  EXPECT_EQ(Count(Entry::CHANGED, "workers"), 1);
  EXPECT_EQ(Count(Entry::DELETED, "cp-2"), 1);
  EXPECT_EQ(Count(Entry::GAP), 1);
}

TEST_F(Sync, ARestartedCollectorAddsHistoryOnlyForWhatChanged) {
  simulation.Collect("eu", o).stream.reset();
  const size_t before = simulation.History("cluster/edge").size();
  simulation.Collect("eu", o).stream.reset();
  EXPECT_EQ(Count(Entry::ADDED), 10);
  EXPECT_EQ(Count(Entry::GAP) + Count(Entry::CHANGED), 0);
  EXPECT_EQ(simulation.History("cluster/edge").size(), before);
  EXPECT_EQ(OnlySource().gaps(), 1);

  o.Remove("cp-2");
  simulation.Collect("eu", o);
  EXPECT_EQ(Count(Entry::GAP), 1);
  EXPECT_TRUE(simulation.History("machine/cp-2").back().inferred());
}

TEST_F(Sync, AnotherDatabaseGetsASnapshot) {
  Simulation::Agent& agent = simulation.Collect("eu", o);
  Churn(agent, 2);
  simulation.RestartService({}, "another.db");
  EXPECT_EQ(Count(Entry::ADDED), 10);
  EXPECT_THAT(simulation.Verdict("cluster/edge"), Is(v1::READY));
}

TEST_F(Sync, AStandbyTakesOverAndFencesASilentCollector) {
  Simulation::Agent& first = simulation.Collect("eu", o);
  Simulation::Agent& second = simulation.Collect("eu", o);
  Churn(second, 3);
  EXPECT_EQ(OnlySource().standby_collectors(), 1);
  EXPECT_EQ(Count(Entry::CHANGED), 0);

  first.frozen = true;
  simulation.Advance(absl::Seconds(32));
  EXPECT_TRUE(absl::IsAborted(first.stream->status()));
  EXPECT_EQ(Count(Entry::CHANGED), 1);
  first.frozen = false;
  o.Remove("cp-2");
  simulation.Apply(first, o);
  EXPECT_THAT(simulation.Verdict("cluster/edge"), Is(v1::READY));
}

TEST_F(Sync, AnotherClusterUnderTheSameNameIsRefusedUnlessItIsARebuild) {
  simulation.Collect("eu", o, {}, "one").stream.reset();
  EXPECT_EQ(simulation.Collect("eu", o, {}, "two").stream->status().code(),
            absl::StatusCode::kFailedPrecondition);
  CollectorOptions rebuilt;
  rebuilt.hello.set_replace_identity(true);
  EXPECT_TRUE(simulation.Collect("eu", o, rebuilt, "two").stream->status().ok());
  EXPECT_EQ(OnlySource().identity(), "two");
}

// Sends raw Sync messages, as another implementation or release might.
class RawSync : public Sync {
 protected:
  struct Peer : CollectorPeer {
    void Send(v1::SyncResponse response) override { last = std::move(response); }
    void Close(absl::Status reason) override { status = std::move(reason); }
    v1::SyncResponse last;
    absl::Status status;
  };

  RawSync() {
    Simulation::Agent& agent = simulation.Collect("eu", o);
    hello = agent.collector->Connect("");
    agent.stream.reset();
    Send(hello);
    next = peer->last.welcome().last_batch() + 1;
  }
  void Send(const v1::SyncRequest& request) {
    simulation.engine().collectors().Receive(peer, request);
    simulation.RunUntilIdle();
  }
  void SendBatch(int64_t number, const v1::Record& record) {
    v1::SyncRequest request;
    request.mutable_batch()->set_number(number);
    *request.mutable_batch()->add_deltas()->mutable_put() = record;
    Send(request);
  }
  v1::Record Workers() { return ReadText(o["workers"].dump()).events[0].put[0]; }
  v1::Verdict Cached() { return Must(simulation.engine().ListPools({})).pools(2); }

  std::shared_ptr<Peer> peer = std::make_shared<Peer>();
  v1::SyncRequest hello;
  int64_t next = 0;
};

TEST_F(RawSync, ARepeatedBatchIsStoredOnceAndASkippedOneEndsTheStream) {
  const v1::Record first = Workers();
  o.Edit("workers", {{"replicas", 4}});
  SendBatch(next, Workers());
  SendBatch(next, first);
  EXPECT_EQ(peer->last.acknowledgement().batch(), next);
  EXPECT_EQ(Cached().counts().desired(), 4);
  SendBatch(next + 2, first);
  EXPECT_TRUE(absl::IsAborted(peer->status));
  EXPECT_EQ(Count(Entry::CHANGED), 1);
}

TEST_F(RawSync, RecordsFromANewerCollectorAreStoredButNeverReady) {
  v1::Record newer = Workers();
  newer.set_format(kRecordFormat + 1);
  newer.GetReflection()->MutableUnknownFields(&newer)->AddVarint(500, 7);
  SendBatch(next, newer);
  EXPECT_THAT(Cached(), Is(v1::UNKNOWN, "UNSUPPORTED_VERSION"));
  v1::Record unknown_kind = Workers();
  unknown_kind.set_kind("Flock");
  unknown_kind.set_uid("flock");
  SendBatch(next + 1, unknown_kind);
  EXPECT_THAT(Must(simulation.engine().ListPools({})).pools(1),
              Is(v1::UNKNOWN, "UNSUPPORTED_VERSION"));
  EXPECT_EQ(Must(simulation.store().FindObjects("MachineDeployment", "workers"))
                .at(0)
                .record.SerializeAsString(),
            newer.SerializeAsString());
}

}  // namespace
}  // namespace rollcall::testing
