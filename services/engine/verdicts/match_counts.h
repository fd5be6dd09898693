#pragma once

#include <map>
#include <set>
#include <string>

#include <absl/container/flat_hash_set.h>

#include "services/engine/verdicts/evaluate.h"

namespace rollcall {

// The counts that min_ready and min_sources are checked against. Targets may overlap, and each
// machine counts once.
class MatchCounts {
 public:
  void Add(const v1::Verdict& verdict, const std::vector<MachineFinding>& machines,
           const v1::Record& record);

  size_t sources() const { return sources_.size(); }
  int64_t Ready() const;

 private:
  std::set<std::string> sources_;
  absl::flat_hash_set<const v1::Record*> machines_;
  absl::flat_hash_set<const v1::Record*> nodes_;
  // Ready machines known only from a status count, by cluster and pool uid. The uid "" means the
  // whole cluster.
  std::map<std::string, std::map<std::string, int64_t>> unlisted_;
};

}  // namespace rollcall
