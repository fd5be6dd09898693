#include "services/collector/grouping_feed.h"

#include <map>

#include <absl/algorithm/container.h>
#include <absl/container/flat_hash_map.h>

#include "services/providers/common/node_groups.h"

namespace rollcall {
namespace {

bool HasKind(const v1::Scope& scope, Kind kind) {
  return Kind{scope.group(), scope.kind()} == kind;
}

// Nodes arrive on one thread at a time, so the group membership needs no lock.
class GroupingFeed final : public Feed, private Observer {
 public:
  GroupingFeed(std::unique_ptr<Feed> feed, std::vector<std::string> labels)
      : labels_(std::move(labels)), feed_(std::move(feed)) {}

  absl::StatusOr<std::string> Identify() override { return feed_->Identify(); }
  void Start(Observer& observer) override {
    observer_ = &observer;
    feed_->Start(*this);
  }
  void Stop() override { feed_->Stop(); }

  v1::Coverage Coverage() const override {
    v1::Coverage coverage = feed_->Coverage();
    const auto node_coverage = absl::c_find_if(
        coverage.scopes(), [](const auto& entry) { return HasKind(entry.scope(), nodes::kNode); });
    if (node_coverage == coverage.scopes().end()) return coverage;
    v1::ScopeCoverage group_coverage = *node_coverage;
    *group_coverage.mutable_scope() = ScopeOf(nodes::kNodeGroup);
    *coverage.add_scopes() = std::move(group_coverage);
    return coverage;
  }

  absl::Status Confirm(std::vector<v1::Scope> scopes) override {
    const size_t groups =
        std::erase_if(scopes, [](const auto& s) { return HasKind(s, nodes::kNodeGroup); });
    if (groups > 0 &&
        absl::c_none_of(scopes, [](const auto& s) { return HasKind(s, nodes::kNode); }))
      scopes.push_back(ScopeOf(nodes::kNode));
    return feed_->Confirm(std::move(scopes));
  }

 private:
  static bool IncludesNodes(const v1::Scope& scope) {
    return scope.kind().empty() || HasKind(scope, nodes::kNode);
  }
  static v1::Scope ScopeOfGroups(const v1::Scope& node_scope) {
    return node_scope.kind().empty() ? node_scope : ScopeOf(nodes::kNodeGroup);
  }

  void Replace(const v1::Scope& scope, RecordList records, absl::Time now,
               std::optional<absl::Time> gap_since) override {
    if (!IncludesNodes(scope)) return observer_->Replace(scope, std::move(records), now, gap_since);
    group_of_.clear();
    group_sizes_.clear();
    RecordList groups;
    for (EncodedRecord& encoded : records) {
      v1::Record record = DecodeRecord(encoded.bytes);
      std::optional<v1::Record> group = nodes::AssignGroup(record, labels_);
      if (!group) continue;
      encoded = EncodedRecord(record);
      group_of_[record.uid()] = group->uid();
      if (++group_sizes_[group->uid()] == 1) groups.emplace_back(*group);
    }
    if (scope.kind().empty()) records.insert(records.end(), groups.begin(), groups.end());
    observer_->Replace(scope, std::move(records), now, gap_since);
    if (!scope.kind().empty())
      observer_->Replace(ScopeOfGroups(scope), std::move(groups), now, std::nullopt);
  }

  // A group is added after its first Node and removed before its last, so it never appears empty.
  void Put(const v1::Scope& scope, v1::Record record, absl::Time now) override {
    if (KindOf(record) != nodes::kNode) return observer_->Put(scope, std::move(record), now);
    std::optional<v1::Record> group = nodes::AssignGroup(record, labels_);
    if (group) ++group_sizes_[group->uid()];
    RemoveFromGroup(scope, record.uid(), now);
    if (group) group_of_[record.uid()] = group->uid();
    observer_->Put(scope, std::move(record), now);
    if (group) observer_->Put(ScopeOfGroups(scope), *std::move(group), now);
  }

  void Remove(const v1::Scope& scope, const std::string& uid, absl::Time now) override {
    if (IncludesNodes(scope)) RemoveFromGroup(scope, uid, now);
    observer_->Remove(scope, uid, now);
  }

  void Gap(absl::Time since, absl::Time now) override { observer_->Gap(since, now); }
  void CoverageChanged() override { observer_->CoverageChanged(); }

  void RemoveFromGroup(const v1::Scope& scope, const std::string& node, absl::Time now) {
    const auto membership = group_of_.extract(node);
    if (membership.empty() || --group_sizes_[membership.mapped()] > 0) return;
    group_sizes_.erase(membership.mapped());
    observer_->Remove(ScopeOfGroups(scope), membership.mapped(), now);
  }

  std::vector<std::string> labels_;
  Observer* observer_ = nullptr;
  absl::flat_hash_map<std::string, std::string> group_of_;  // Node uid to group uid.
  std::map<std::string, int> group_sizes_;
  std::unique_ptr<Feed> feed_;  // Last, so that its threads end first.
};

}  // namespace

std::unique_ptr<Feed> WithNodeGroups(std::unique_ptr<Feed> feed, const Providers& providers,
                                     const std::string& pool_label) {
  std::vector<std::string> labels = providers.node_pool_labels();
  if (!pool_label.empty()) labels.insert(labels.begin(), pool_label);
  return std::make_unique<GroupingFeed>(std::move(feed), std::move(labels));
}

}  // namespace rollcall
