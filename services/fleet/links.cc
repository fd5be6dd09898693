#include "services/fleet/links.h"

#include <set>

#include <absl/algorithm/container.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "services/common/text.h"

namespace rollcall {
namespace {

using Keys = std::set<LinkKey>;

std::string WithoutScheme(absl::string_view url) {
  if (const size_t end = url.find("://"); end != absl::string_view::npos)
    url.remove_prefix(end + 3);
  return absl::AsciiStrToLower(absl::StripSuffix(url, "/"));
}

bool IsAddress(LinkKey::Type type) { return type <= LinkKey::kTokenIssuer; }

// The last three labels of the host, such as "eks.amazonaws.com".
std::vector<absl::string_view> DomainOf(const LinkKey& address) {
  std::vector<absl::string_view> labels =
      absl::StrSplit(absl::string_view(address.value).substr(0, address.value.find('/')), '.');
  if (labels.size() > 3) labels.erase(labels.begin(), labels.end() - 3);
  return labels;
}

// A source may reach its cluster through a proxy, so an address that differs proves nothing, unless
// it is one that the cluster's own cloud gave out. Call this only if no stronger key is equal.
bool AreOfDifferentClusters(const Keys& source, const Keys& cluster, LinkKey::Type stronger_than) {
  return absl::c_any_of(source, [&](const LinkKey& ours) {
    return ours.type < stronger_than && absl::c_any_of(cluster, [&ours](const LinkKey& theirs) {
             return ours.type == theirs.type &&
                    (!IsAddress(ours.type) || DomainOf(ours) == DomainOf(theirs));
           });
  });
}

}  // namespace

bool LinkPolicy::Allows(const std::string& nodes_source, const std::string& manager) const {
  return !needs_permission || nodes_source == manager ||
         absl::c_any_of(allowed, [&](const auto& globs) {
           return MatchesGlob(globs.first, nodes_source) && MatchesGlob(globs.second, manager);
         });
}

LinkKey LinkKey::Endpoint(absl::string_view url) {
  return {kEndpoint, std::string(absl::StripSuffix(WithoutScheme(url), ":443"))};
}

LinkKey LinkKey::TokenIssuer(absl::string_view url) { return {kTokenIssuer, WithoutScheme(url)}; }

// Computes the links from scratch. Evidence changes rarely, and there is little of it per cluster.
class Links::Resolver {
 public:
  explicit Resolver(const Links& links) : links_(links), policy_(links.policy_) {
    for (const auto& [evidence, count] : links.evidence_) {
      if (evidence.uid.empty()) {
        sources_[evidence.owner.source].insert(evidence.keys.begin(), evidence.keys.end());
        if (evidence.has_nodes) with_nodes_.insert(evidence.owner.source);
        if (evidence.is_recorded) recorded_.insert(evidence.owner.source);
        continue;
      }
      Cluster& cluster = clusters[evidence.owner];
      cluster.keys.insert(evidence.keys.begin(), evidence.keys.end());
      (evidence.pool.empty() ? cluster.uid : cluster.pool_uids[evidence.pool]) = evidence.uid;
    }
    for (const auto& [id, cluster] : clusters) {
      sources_.erase(id.source);  // Files with both kinds of object need no link.
      if (cluster.uid.empty()) continue;
      for (const LinkKey& key : cluster.keys) by_key_[key].push_back(&id);
    }
  }

  std::vector<Link> Run() {
    AddManual();
    for (const auto& [source, keys] : sources_) AddMatches(source, keys);
    ChooseAmongSources();
    if (policy_.direct) AddDirect(*policy_.direct);
    return std::move(result_);
  }

  struct Cluster {
    std::string uid;  // Empty if only its pools are known.
    std::map<std::string, std::string> pool_uids;
    Keys keys;
  };
  std::map<CloudCluster, Cluster> clusters;

 private:
  Link NewLink(Link::Status status, const std::string& source, const CloudCluster& cluster) const {
    return {status, source, cluster, clusters.at(cluster).uid};
  }

  void AddManual() {
    for (const auto& [id, source] : policy_.manual) sources_.erase(source);
    for (const auto& [id, cluster] : clusters) {
      Link link = NewLink(Link::kManual, "", id);
      const auto manual = policy_.manual.find(absl::AsciiStrToLower(link.ClusterId()));
      if (manual == policy_.manual.end()) continue;
      link.nodes_source = manual->second;
      result_.push_back(std::move(link));
      linked_manually_.insert(id);
    }
  }

  // The clusters that share a key with the source, each with the strongest such key.
  std::map<CloudCluster, LinkKey::Type> Match(const Keys& keys) const {
    std::map<CloudCluster, LinkKey::Type> matches;
    bool by_address = false;
    for (const LinkKey& key : keys) {  // The strongest come first.
      const auto found = by_key_.find(key);
      if (found == by_key_.end()) continue;
      by_address |= IsAddress(key.type);
      for (const CloudCluster* cluster : found->second) {
        if (IsAddress(key.type) ||
            (!by_address &&
             !AreOfDifferentClusters(keys, clusters.at(*cluster).keys, LinkKey::kProviderId)))
          matches.emplace(*cluster, key.type);
      }
    }
    return matches;
  }

  bool IsAllowed(const std::string& source, const CloudCluster& cluster) const {
    return policy_.Allows(source, cluster.source);
  }

  // A pair that is not allowed causes no ambiguity, so one tenant cannot break another's link.
  void AddMatches(const std::string& source, const Keys& keys) {
    const std::map<CloudCluster, LinkKey::Type> matches = Match(keys);
    std::set<std::string> uids;  // Two cloud sources may list the same cluster.
    for (const auto& [cluster, type] : matches) {
      if (IsAllowed(source, cluster)) uids.insert(clusters.at(cluster).uid);
    }
    for (const auto& [cluster, type] : matches) {
      if (linked_manually_.contains(cluster)) continue;
      const Link::Status status = uids.size() > 1 ? Link::kAmbiguous : Link::kAutomatic;
      result_.push_back(
          NewLink(IsAllowed(source, cluster) ? status : Link::kNotAllowed, source, cluster));
      result_.back().evidence = type;
    }
  }

  // Several collectors may watch one cluster, each for its own namespaces, and any of them will do.
  // Only labels can be the same in two clusters.
  void ChooseAmongSources() {
    const auto rank = [this](const Link* link) {
      return std::tuple(!with_nodes_.contains(link->nodes_source),
                        recorded_.contains(link->nodes_source), link->evidence);
    };
    std::map<CloudCluster, std::vector<Link*>> candidates;
    for (Link& link : result_) {
      if (link.status == Link::kAutomatic) candidates[link.cluster].push_back(&link);
    }
    for (auto& [cluster, links] : candidates) {
      absl::c_stable_sort(links,
                          [&rank](const Link* a, const Link* b) { return rank(a) < rank(b); });
      const bool is_tied = links.size() > 1 && rank(links[0]) == rank(links[1]) &&
                           links[0]->evidence == LinkKey::kNodeLabel;
      for (size_t i = is_tied ? 0 : 1; i < links.size(); ++i) links[i]->status = Link::kAmbiguous;
    }
  }

  void AddDirect(const LinkPolicy::Direct& direct) {
    std::vector<CloudCluster> candidates;
    for (const auto& [id, cluster] : clusters) {
      if (direct.cluster.empty() || direct.cluster == id.name) candidates.push_back(id);
    }
    // Until its Nodes are listed, the source could be any of them, and each must wait for it.
    if (links_.direct_source_is_listing_) {
      result_.clear();
      for (const CloudCluster& id : candidates)
        result_.push_back(NewLink(Link::kAutomatic, direct.source, id));
      return;
    }
    if (candidates.size() != 1) return;
    const CloudCluster& only = candidates[0];
    const bool matches =
        absl::c_any_of(result_, [&only](const Link& link) { return link.cluster == only; });
    const bool contradicted =
        !matches &&
        (!result_.empty() || AreOfDifferentClusters(sources_[direct.source], clusters.at(only).keys,
                                                    LinkKey::kNodeLabel));
    result_ = {NewLink(contradicted ? Link::kContradicted : Link::kAutomatic, direct.source, only)};
  }

  const Links& links_;
  const LinkPolicy& policy_;
  std::map<std::string, Keys> sources_;
  std::set<std::string> with_nodes_;
  std::set<std::string> recorded_;
  std::map<LinkKey, std::vector<const CloudCluster*>> by_key_;
  std::set<CloudCluster> linked_manually_;
  std::vector<Link> result_;
};

void Links::RequirePermission() {
  if (!std::exchange(policy_.needs_permission, true)) changed_ = policy_changed_ = true;
}

void Links::Set(Key object, std::optional<Evidence> evidence) {
  const auto before = by_object_.find(object);
  if (before != by_object_.end()) {
    if (evidence == before->second->first) return;
    if (--before->second->second == 0) {
      evidence_.erase(before->second);
      changed_ = true;
    }
    by_object_.erase(before);
  }
  if (!evidence) return;
  const auto entry = evidence_.try_emplace(*std::move(evidence), 0).first;
  changed_ |= ++entry->second == 1;
  by_object_[object] = entry;
}

void Links::Put(const Source& source, const Object& object) {
  const v1::Record& record = object.record();
  const bool is_node = record.category() == v1::Record::CATEGORY_NODE;
  if (!is_node && (!IsPool(record) || record.location().empty())) return;
  Evidence evidence{.owner = {source.name()}, .keys = keys_of_(object)};
  std::erase_if(evidence.keys, [](const LinkKey& key) { return key.value.empty(); });
  if (!is_node) {
    evidence.owner = CloudCluster::Of(source.name(), record);
    evidence.uid = record.uid();
    if (record.category() == v1::Record::CATEGORY_POOL) evidence.pool = record.name();
  }
  Set(keys::InSource(source.name(), object.uid_key()),
      is_node && evidence.keys.empty() ? std::nullopt : std::optional(std::move(evidence)));
}

void Links::Remove(const Source& source, const std::string& uid) {
  Set(keys::InSource(source.name(), keys::Uid(uid)), std::nullopt);
}

void Links::SetState(const Source& source, const v1::SourceState& state) {
  Evidence evidence{.owner = {source.name()},
                    .has_nodes = source.node_count() > 0,
                    .is_recorded = replay::IsFromFile(state)};
  if (!state.endpoint().empty()) evidence.keys.push_back(LinkKey::Endpoint(state.endpoint()));
  if (!state.token_issuer().empty())
    evidence.keys.push_back(LinkKey::TokenIssuer(state.token_issuer()));
  Set(keys::InSource(source.name(), keys::Links()),
      state.forgotten() ? std::nullopt : std::optional(std::move(evidence)));
  if (!policy_.direct || policy_.direct->source != source.name()) return;
  const bool listing = IsListing(state.coverage());
  changed_ |= std::exchange(direct_source_is_listing_, listing) != listing;
}

bool Links::Resolve() {
  if (!std::exchange(changed_, false)) return false;
  Resolver resolver(*this);
  const std::vector<Link> before = std::exchange(links_, resolver.Run());

  deciding_.clear();
  pools_.clear();
  const auto add_pools = [&](const std::string& nodes_source, const CloudCluster& cluster) {
    for (const auto& [name, uid] : resolver.clusters.at(cluster).pool_uids)
      pools_[{nodes_source, name}] = {cluster.source, uid};
  };
  for (size_t i = 0; i < links_.size(); ++i) {
    const Link& link = links_[i];
    if (link.IsUsed() || link.status == Link::kContradicted) deciding_[link.cluster] = i;
    if (link.IsUsed()) add_pools(link.nodes_source, link.cluster);
  }
  // The Nodes in a file belong to its cluster, if it has only one.
  std::map<std::string, int> clusters_per_source;
  for (const auto& [id, cluster] : resolver.clusters) ++clusters_per_source[id.source];
  for (const auto& [id, cluster] : resolver.clusters) {
    if (clusters_per_source[id.source] == 1) add_pools(id.source, id);
  }
  return std::exchange(policy_changed_, false) || links_ != before;
}

const Link* Links::Find(const CloudCluster& cluster) const {
  const auto found = deciding_.find(cluster);
  return found == deciding_.end() ? nullptr : &links_[found->second];
}

const Links::PoolRef* Links::FindPool(const std::string& nodes_source,
                                      const std::string& name) const {
  const auto found = pools_.find({nodes_source, name});
  return found == pools_.end() ? nullptr : &found->second;
}

}  // namespace rollcall
