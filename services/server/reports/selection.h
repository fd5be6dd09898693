#pragma once

#include <map>
#include <optional>

#include "services/server/history/cluster_directory.h"

namespace rollcall {

// The objects that a summary covers: those that its target selects and its reader may see.
class ReportSelection {
 public:
  // `access` must outlive the selection.
  static absl::StatusOr<ReportSelection> Load(const HistoryReader& history_reader,
                                              const v1::Target& target, const AccessScope& access);

  bool Contains(const v1::ObjectRef& object) const;
  // Like Contains(), but false for a pool whose machines are counted with another one.
  bool Counts(const v1::ObjectRef& pool) const {
    return Contains(pool) && !directory_.IsListedAsCloudPool(pool);
  }
  // Whether it may contain objects of this source.
  bool Spans(const std::string& source) const;

 private:
  ReportSelection(v1::Target target, const AccessScope& access)
      : target_(std::move(target)), access_(&access) {}

  v1::Target target_;
  const AccessScope* access_;
  ClusterDirectory directory_;
  // Set if the target has a kind or a selector: the uids that it selects, by source.
  std::optional<std::map<std::string, std::set<std::string>>> uids_;
};

}  // namespace rollcall
