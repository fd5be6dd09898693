#pragma once

#include <string>

#include "rollcall/v1/fleet.pb.h"
#include "services/common/selector.h"
#include "services/fleet/access_scope.h"

namespace rollcall {

// A validated and parsed v1::PoolFilter.
class PoolFilter {
 public:
  static absl::StatusOr<PoolFilter> Parse(const v1::PoolFilter& filter, const AccessScope& access);

  // `verdict` is null for a deleted pool. The role filter is then skipped. If `cluster` is given,
  // the selector also sees its labels, unless the pool has a label with the same key.
  bool Matches(const std::string& source, const v1::Record& record, const v1::Verdict* verdict,
               const v1::Record* cluster = nullptr) const;

 private:
  v1::PoolFilter filter_;
  Selector selector_;
  AccessScope access_;
};

}  // namespace rollcall
