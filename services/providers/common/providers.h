#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include <absl/status/statusor.h>

#include "services/providers/common/provider.h"

namespace rollcall {

// The registry of providers, which maps each kind to the provider that handles it. Immutable.
class Providers {
 public:
  struct Entry {
    const Provider* provider = nullptr;
    KindInfo info;
  };

  explicit Providers(std::vector<std::unique_ptr<Provider>> providers);

  // Every provider's Kinds(). Excludes the kinds that only MatchKind() recognizes.
  const std::vector<Entry>& kinds() const { return kinds_; }
  const std::vector<const Code*>& codes() const { return codes_; }

  // Every provider's NodePoolLabels(), in the order of the providers.
  const std::vector<std::string>& node_pool_labels() const { return node_pool_labels_; }
  // Every provider's CloudReplyCommand().
  const std::vector<std::string>& cloud_reply_commands() const { return cloud_reply_commands_; }

  // The first provider that lists `kind` and needs this object, or null. Only Events are listed by
  // several providers.
  const Provider* ProviderThatKeeps(Kind kind, const Json& object) const;
  // These return null or nullopt if no provider handles `kind`.
  const Provider* ProviderOf(Kind kind) const;
  const Provider* ProviderOf(const v1::Record& record) const;
  std::optional<KindInfo> Describe(Kind kind) const;

  // Returns the target kinds that the user's `text` can refer to, such as "md", "Machines" or
  // "cluster.cluster.x-k8s.io". Never empty on success. A kind found by MatchKind() is in lower
  // case, and may have no group.
  absl::StatusOr<std::vector<KindInfo>> ResolveKind(absl::string_view text,
                                                    absl::string_view group) const;

  // What `text` would refer to if it named a kind that only a collector has the definition of.
  // Empty if it names a kind that is known here.
  std::vector<KindInfo> AssumeDeclared(absl::string_view text, absl::string_view group) const;

  struct ReadResult {
    v1::Record record;
    bool wanted = true;  // If false, the record has only metadata and is treated as deleted.
    std::vector<v1::Record> derived;  // See Provider::Derive().
  };
  // Converts a Kubernetes object to a record, or returns nullopt if no provider reads its kind. If
  // the object is malformed or its version is unsupported, the record's `problem` is set.
  // `api_version` and `kind` are passed separately because the items of a list may omit them.
  std::optional<ReadResult> Read(JsonParser& parser, const Json& object,
                                 absl::string_view api_version, absl::string_view kind) const;

  // Tries each provider. Returns NOT_FOUND if none recognizes the value.
  absl::StatusOr<CloudReply> ReadCloudReply(JsonParser& parser, const Json& value) const;

  // Whether the provider has a kind for which KindInfo::is_managed_cluster() is true.
  bool ManagesClusters(const Provider* provider) const { return managers_.contains(provider); }
  // The first provider's FindOwnerOfNode() that is not null.
  const Object* FindOwnerOfNode(const Source& manager, const Object& node) const;

  // Whether this Node belongs to a pool of any provider.
  bool OwnsNode(View& view, const Object& node) const;

  // Returns nullopt unless `object` is a workload.
  std::optional<workloads::Replicas> ReplicasOf(const Object& object) const;
  // The LinkKeys() of every provider that `object` concerns.
  std::vector<LinkKey> LinkKeys(const Object& object) const;

  void Summarize(const Source& source, v1::Source& summary) const;

 private:
  std::vector<std::unique_ptr<Provider>> providers_;
  std::vector<Entry> kinds_;
  std::vector<const Code*> codes_;
  std::set<const Provider*> managers_;
  std::set<std::string> node_annotations_;
  std::vector<std::string> node_pool_labels_;
  std::vector<std::string> cloud_reply_commands_;
};

}  // namespace rollcall
