#pragma once

#include <memory>
#include <optional>
#include <set>
#include <vector>

#include <absl/status/statusor.h>

#include "services/providers/common/provider.h"

namespace rollcall {

// The providers in use, and the way from a kind to the one that handles it. Immutable.
class Providers {
 public:
  struct Entry {
    const Provider* provider = nullptr;
    KindInfo info;
  };

  explicit Providers(std::vector<std::unique_ptr<Provider>> providers);

  // The kinds that are known by name.
  const std::vector<Entry>& kinds() const { return kinds_; }
  const std::vector<const Code*>& codes() const { return codes_; }

  // Every provider's NodePoolLabels(), in the order of the providers.
  const std::vector<std::string>& node_pool_labels() const { return node_pool_labels_; }
  // Every provider's CloudReplyCommand().
  const std::vector<std::string>& cloud_reply_commands() const { return cloud_reply_commands_; }

  const Provider* ProviderOf(Kind kind) const;
  std::optional<KindInfo> Describe(Kind kind) const;

  // The target kinds that a person may mean by `text`: "md", "Machines",
  // "cluster.cluster.x-k8s.io". Never empty. A kind from an open family comes in lower case, and
  // may lack its group.
  absl::StatusOr<std::vector<KindInfo>> ResolveKind(absl::string_view text,
                                                    absl::string_view group) const;

  struct Reading {
    v1::Record record;
    bool wanted = true;  // Otherwise it has only its envelope, and is to be forgotten.
  };
  // The record of a Kubernetes object, or nothing if no provider reads its kind. An object that is
  // malformed, or in a version that cannot be read, gives a record with a problem. `api_version`
  // and `kind` are given apart because the items of a list may lack them.
  std::optional<Reading> Read(JsonParser& parser, const Json& object, absl::string_view api_version,
                              absl::string_view kind) const;

  // Asks each provider. NOT_FOUND if none knows the value.
  absl::StatusOr<CloudReply> ReadCloudReply(JsonParser& parser, const Json& value) const;

  // Whether any provider counts this Node in a pool.
  bool OwnsNode(View& view, const Object& node) const;

  void Summarize(const Source& source, v1::Source& summary) const;

 private:
  std::vector<std::unique_ptr<Provider>> providers_;
  std::vector<Entry> kinds_;
  std::vector<const Code*> codes_;
  std::set<std::string> node_annotations_;
  std::vector<std::string> node_pool_labels_;
  std::vector<std::string> cloud_reply_commands_;
};

}  // namespace rollcall
