#include "tests/chaos/simulated_cluster.h"

#include "services/collector/grouping_feed.h"

namespace rollcall::testing {

Script Script::Of(Scenario::Kind kind, int rollouts) {
  const std::unique_ptr<Scenario> scenario = Scenario::Create(kind, "prod");
  const bool has_machines = kind == Scenario::kMachineDeployment || kind == Scenario::kControlPlane;
  Script script{
      scenario->target(), has_machines ? "Machine" : "Node", {{RecordsOf(scenario->objects())}}};
  std::mt19937 random(rollouts);
  for (int done = 0;; ++done) {
    script.states.back().relapsed = RecordsOf(scenario->Relapse());
    if (done == rollouts) return script;
    for (const Snapshot& state : scenario->Roll(random))
      script.states.push_back({RecordsOf(state)});
  }
}

SimulatedCluster::SimulatedCluster(Simulation& simulation, std::string source, const Script& script,
                                   bool confirms)
    : simulation_(simulation),
      source_(std::move(source)),
      script_(script),
      confirms_(confirms),
      truth_(&script.states[0].records) {
  RestartCollector();
}

void SimulatedCluster::RestartCollector() {
  if (agent_ != nullptr) simulation_.Kill(*agent_);
  ends_ = {};
  must_relist_ = is_silent_ = is_forbidden_ = false;
  undelivered_.clear();
  unacknowledged_ = {truth_};
  auto feed = std::make_unique<LaggingFeed>(simulation_.clock);
  feed_ = feed.get();
  feed_->Set(cache_ = *truth_);
  feed_->catch_up = [this] {
    if (confirms_) CatchUp();
  };
  agent_ = &simulation_.Collect(source_, WithNodeGroups(std::move(feed), BuiltinProviders()));
}

void SimulatedCluster::Change(const Records& records) { undelivered_.push_back(truth_ = &records); }

void SimulatedCluster::Restore(const Records& records) {
  Change(records);
  must_relist_ = is_silent_ = true;
}

void SimulatedCluster::Begin(Outage outage, absl::Duration length) {
  ends_[outage] = simulation_.clock.Elapsed() + length;
  must_relist_ |= outage == kWatchCut;
  if (outage == kDisconnected) agent_->stream.reset();
}

void SimulatedCluster::Tick() {
  const bool is_reachable = !Has(kApiDown);
  feed_->round_outcome = is_reachable ? absl::OkStatus() : absl::UnavailableError("it is down");
  agent_->frozen = Has(kFrozen);
  if (is_reachable && is_forbidden_ != Has(kForbidden)) {
    is_forbidden_ = !is_forbidden_;
    must_relist_ = true;
    CatchUp();
    feed_->SetCoverage(script_.machine_kind,
                       is_forbidden_ ? v1::ScopeCoverage::FORBIDDEN : v1::ScopeCoverage::WATCHING);
  }
  if (is_reachable && !is_silent_ && !Has(kWatchLags) && !Has(kWatchCut)) CatchUp();
  if (!Has(kDisconnected) && !Has(kFrozen) &&
      (agent_->stream == nullptr || !agent_->stream->status().ok()))
    simulation_.Reconnect(*agent_);
}

void SimulatedCluster::CatchUp() {
  is_silent_ = false;
  if (std::exchange(must_relist_, false)) {
    if (!undelivered_.empty() || !is_forbidden_) feed_->ReportGap();
    undelivered_ = {truth_};
  }
  for (const Records* records : std::exchange(undelivered_, {})) Deliver(*records);
}

void SimulatedCluster::Deliver(const Records& records) {
  const auto is_hidden = [this](const v1::Record& record) {
    return is_forbidden_ && record.kind() == script_.machine_kind;
  };
  std::erase_if(cache_, std::not_fn(is_hidden));
  std::remove_copy_if(records.begin(), records.end(), std::back_inserter(cache_), is_hidden);
  feed_->Set(cache_);
  feed_->Deliver();
  if (!is_forbidden_) unacknowledged_.insert(&records);
}

void SimulatedCluster::NoteAcknowledged() {
  if (agent_->stream == nullptr || !agent_->stream->status().ok() || agent_->frozen) return;
  acknowledged_.merge(std::exchange(unacknowledged_, {}));
}

size_t SimulatedCluster::CheckStore() const {
  // The collector makes a Node's group its owner.
  const auto content = [](v1::Record record) {
    if (record.kind() == "Node") record.clear_owner();
    return record.SerializeAsString();
  };
  std::set<std::string> stored;
  for (const LogEntry& entry :
       Must(simulation_.store().ReadSource(source_, 0, INT32_MAX - 1)).entries) {
    if (entry.IsDelta()) stored.insert(content(*entry.record));
  }
  std::set<std::string> checked;
  for (const Records* records : acknowledged_) {
    for (const v1::Record& record : *records) {
      if (const auto [text, is_new] = checked.insert(content(record));
          is_new && !stored.contains(*text))
        ADD_FAILURE() << "a version of " << record.name() << " is lost";
    }
  }
  return checked.size();
}

}  // namespace rollcall::testing
