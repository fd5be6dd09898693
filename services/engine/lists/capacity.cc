#include "services/engine/lists/capacity.h"

#include <map>
#include <set>

#include <absl/algorithm/container.h>
#include <absl/strings/str_join.h>

#include "services/common/status_macros.h"
#include "services/common/text.h"
#include "services/common/times.h"
#include "services/engine/lists/listing.h"

namespace rollcall {
namespace {

using Row = v1::Capacity::Row;
using Zones = std::map<std::string, Row>;
using Expected = std::map<std::string, int>;

constexpr Code kRoleNotReady{"ROLE_NOT_READY", v1::HELD, Code::kWarning};
constexpr Code kZoneEmpty{"ZONE_EMPTY", v1::HELD, Code::kWarning};
constexpr Code kSpreadUneven{"SPREAD_UNEVEN", v1::HELD, Code::kWarning};
constexpr Code kPoolUncounted{"POOL_UNCOUNTED", v1::UNKNOWN, Code::kWarning};
constexpr Code kMoreThanExpected{"MORE_THAN_EXPECTED", v1::HELD};
constexpr Code kFewerThanExpected{"FEWER_THAN_EXPECTED", v1::HELD};

void AddOnce(google::protobuf::RepeatedPtrField<std::string>& list, const std::string& item) {
  if (!item.empty() && !absl::c_linear_search(list, item)) *list.Add() = item;
}

// Formats the most even distribution, such as "2/1/1" for 4 machines in 3 zones.
std::string EvenSpread(int machines, int zones) {
  std::vector<int> spread(zones, machines / zones);
  for (int i = 0; i < machines % zones; ++i) ++spread[i];
  return absl::StrJoin(spread, "/");
}

class CapacityCounter {
 public:
  void Add(const v1::Record& pool, const v1::Verdict& verdict) {
    const auto uncounted = [](const v1::Share& share) { return share.uncounted(); };
    if (verdict.state() == v1::UNKNOWN || absl::c_any_of(verdict.shares(), uncounted)) {
      uncounted_[verdict.role()].push_back(&pool);
      return;
    }
    for (const v1::Share& share : verdict.shares()) {
      Row& row = roles_[verdict.role()][share.zone()];
      row.set_desired(row.desired() + share.desired());
      row.set_ready(row.ready() + share.ready());
      AddOnce(*row.mutable_pools(), pool.name());
      AddOnce(*row.mutable_sizes(), verdict.size());
      if (!share.zone().empty() && share.desired() + share.ready() > 0)
        zones_in_use_.insert(share.zone());
    }
  }

  void FillCapacity(const Expected& expected, v1::Capacity& capacity) {
    for (const auto& [role, count] : expected) roles_[role];
    Findings findings;
    for (const auto& [role, pools] : uncounted_) {
      for (const v1::Record* pool : pools) {
        findings
            .Add(kPoolUncounted,
                 ShortName(*pool) + " is not counted: its size or its state is not known")
            .About(*pool)
            .Hint("rollcall status  # says why")
            .set_blocks(expected.contains(role) || (role.empty() && !expected.empty()));
      }
    }
    for (auto& [role, zones] : roles_) {
      const auto wanted = expected.find(role);
      if (!uncounted_.contains(role))
        CheckRole(role, zones,
                  wanted == expected.end() ? std::nullopt : std::optional(wanted->second),
                  findings);
      for (auto& [zone, row] : zones) {
        row.set_role(role);
        row.set_zone(zone);
        *capacity.add_rows() = std::move(row);
      }
    }
    for (v1::Reason& reason : findings.Reasons(capacity.source()))
      *capacity.add_reasons() = std::move(reason);
  }

 private:
  void CheckRole(const std::string& role, Zones& zones, std::optional<int> expected,
                 Findings& findings) const {
    int desired = 0;
    int ready = 0;
    for (const auto& [zone, row] : zones) {
      desired += row.desired();
      ready += row.ready();
    }
    // A role with at least as many machines as the cluster has zones is expected in every zone.
    const bool has_zones =
        absl::c_any_of(zones, [](const auto& entry) { return !entry.first.empty(); });
    if (has_zones && std::cmp_greater_equal(desired, zones_in_use_.size())) {
      for (const std::string& zone : zones_in_use_) zones[zone];
    }
    std::vector<int> desired_spread;
    std::vector<int> ready_spread;
    std::vector<std::string> names;
    for (const auto& [zone, row] : zones) {
      // OpenShift's installer leaves empty MachineSets in zones that the cluster does not use.
      if (!zones_in_use_.contains(zone)) continue;
      names.push_back(zone);
      desired_spread.push_back(row.desired());
      ready_spread.push_back(row.ready());
      if (row.ready() == 0 && ready > 0)
        findings.Add(kZoneEmpty, absl::StrCat("zone ", zone, " has no ready ", role, " machine"));
    }
    if (ready == 0 && expected != 0)
      findings.Add(kRoleNotReady, absl::StrCat("no ", role, " machine is ready"));

    for (const std::vector<int>* spread : {&desired_spread, &ready_spread}) {
      if (spread->empty() || *absl::c_max_element(*spread) - *absl::c_min_element(*spread) <= 1)
        continue;
      findings.Add(kSpreadUneven, absl::StrCat(spread == &ready_spread ? "ready " : "", role,
                                               " machines are spread ", absl::StrJoin(*spread, "/"),
                                               " over ", JoinNames(names)));
      break;
    }

    if (!expected || (desired == *expected && ready >= *expected)) return;
    const bool split = desired_spread.size() > 1;
    std::string summary =
        absl::StrCat(role, " wants ", Pluralize(desired, "machine"),
                     split ? " (" + absl::StrJoin(desired_spread, "/") + ")" : "");
    if (desired == *expected) {
      absl::StrAppend(&summary, ", and ", ready, " of the ", *expected, " expected are ready");
    } else {
      absl::StrAppend(&summary, ": ", std::abs(desired - *expected),
                      desired > *expected ? " more" : " fewer", " than the ", *expected,
                      " expected");
    }
    findings.Add(desired > *expected ? kMoreThanExpected : kFewerThanExpected, summary)
        .Hint(split && desired != *expected
                  ? "spread them " + EvenSpread(*expected, static_cast<int>(desired_spread.size()))
                  : "");
  }

  std::map<std::string, Zones> roles_;
  std::map<std::string, std::vector<const v1::Record*>> uncounted_;  // By role.
  std::set<std::string> zones_in_use_;
};

}  // namespace

absl::StatusOr<v1::ListCapacityResponse> ListCapacity(const Pools& pools,
                                                      const v1::ListCapacityRequest& request,
                                                      const AccessScope& access, absl::Time now) {
  ASSIGN_OR_RETURN(const PoolFilter filter, PoolFilter::Parse(request.filter(), access));
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const std::string last, DecodeToken("capacity", request.page_token()));
  Expected expected;
  for (const auto& [role, count] : request.expected()) {
    if (role.empty() || count < 0)
      return InvalidArgument("an expectation needs a role, and a number of 0 or more");
    expected[CanonicalRole(role)] = count;
  }

  std::map<std::string, std::pair<v1::Capacity, CapacityCounter>> clusters;
  pools.ForEachAfter(
      "", [&](const std::string& /*position*/, const Source& source, const Object& pool) {
        const v1::Verdict& verdict = pool.pool_entry()->verdict();
        if (pool->category() != v1::Record::CATEGORY_POOL || !IsListed(filter, source, pool))
          return true;
        // Pools without a cluster name belong to the source's own cluster, whatever their
        // namespace.
        const std::string ns = pool->cluster().empty() ? "" : pool->namespace_();
        const std::string key =
            absl::StrJoin({source.name(), ns, pool->cluster(), pool->location()}, " ");
        if (key <= last) return true;
        auto& [capacity, counter] = clusters[key];
        capacity.set_source(source.name());
        capacity.set_namespace_(ns);
        capacity.set_location(pool->location());
        capacity.set_cluster(pool->cluster());
        counter.Add(pool.record(), verdict);
        return true;
      });

  v1::ListCapacityResponse response;
  *response.mutable_time() = ToProto(now);
  for (auto next = clusters.begin(); next != clusters.end(); ++next) {
    if (response.clusters_size() == size) {
      response.set_next_page_token(EncodeToken("capacity", std::prev(next)->first));
      break;
    }
    auto& [capacity, counter] = next->second;
    counter.FillCapacity(expected, capacity);
    *response.add_clusters() = std::move(capacity);
  }
  return response;
}

}  // namespace rollcall
