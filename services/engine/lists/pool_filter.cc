#include "services/engine/lists/pool_filter.h"

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/fleet/source.h"

namespace rollcall {

absl::StatusOr<PoolFilter> PoolFilter::Parse(const v1::PoolFilter& filter,
                                             const AccessScope& access) {
  RETURN_IF_ERROR(access.Check(filter.source(), filter.namespace_()));
  PoolFilter parsed;
  parsed.access_ = access;
  parsed.filter_ = filter;
  parsed.filter_.set_role(CanonicalRole(filter.role()));
  ASSIGN_OR_RETURN(parsed.selector_, Selector::Parse(filter.selector()));
  return parsed;
}

bool PoolFilter::Matches(const std::string& source, const v1::Record& record,
                         const v1::Verdict* verdict, const v1::Record* cluster) const {
  const auto empty_or_equal = [](const std::string& wanted, const std::string& actual) {
    return wanted.empty() || wanted == actual;
  };
  if (IsFleetCluster(record) || !access_.Allows(source, record) ||
      (verdict != nullptr && verdict->listed_elsewhere()))
    return false;
  return (record.namespace_().empty() ||
          empty_or_equal(filter_.namespace_(), record.namespace_())) &&
         empty_or_equal(filter_.cluster(), record.cluster()) &&
         (verdict == nullptr || empty_or_equal(filter_.role(), verdict->role())) &&
         MatchesSource(filter_.source(), source) && selector_.Matches([&](absl::string_view key) {
           const std::string* own = FindLabel(record, key);
           return own != nullptr || cluster == nullptr ? own : FindLabel(*cluster, key);
         });
}

}  // namespace rollcall
