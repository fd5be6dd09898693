#include "clients/cli/commands/list_helpers.h"

#include "clients/cli/output/console.h"
#include "services/common/selector.h"
#include "services/common/text.h"
#include "services/providers/builtin.h"

namespace rollcall::cli {

absl::StatusOr<bool> WarnAboutMissingCoverage(Client& client, const std::string& source_glob,
                                              bool needs_source) {
  v1::ListSourcesRequest request;
  request.set_source(source_glob);
  ASSIGN_OR_RETURN(const v1::ListSourcesResponse response,
                   FetchAllPages(client, &Client::ListSources, request));
  bool incomplete = false;
  for (const std::string& glob : SplitSourcePatterns(source_glob)) {
    const auto matches = [&glob](const v1::Source& source) {
      return MatchesGlob(glob, source.name());
    };
    if (!needs_source || absl::c_any_of(response.sources(), matches)) continue;
    PrintNotice(glob.empty() ? "there are no sources" : "no source is named " + glob);
    incomplete = true;
  }
  for (const v1::Source& source : response.sources()) {
    if (!source.fresh() || IsListing(source.coverage())) {
      PrintNotice(absl::StrCat("source ", source.name(),
                               source.fresh() ? " has not been listed yet" : " is silent"));
      incomplete = true;
    }
    for (const std::string& zone : source.coverage().missing_locations()) {
      PrintNotice(absl::StrCat("source ", source.name(), " cannot reach ", zone));
      incomplete = true;
    }
    for (const v1::ScopeCoverage& entry : source.coverage().scopes()) {
      const std::optional<KindInfo> kind =
          BuiltinProviders().Describe({entry.scope().group(), entry.scope().kind()});
      const bool lists_pools = kind && (kind->category == v1::Record::CATEGORY_POOL ||
                                        kind->category == v1::Record::CATEGORY_CLUSTER);
      if (kind && kind->category == v1::Record::CATEGORY_POOL) {
        for (const v1::Unread& unread : entry.scope().unread())
          PrintNotice(absl::StrCat("source ", source.name(), " ", DescribeUnread(unread)));
        incomplete |= !entry.scope().unread().empty();
      }
      if (!lists_pools || entry.status() == v1::ScopeCoverage::WATCHING || entry.problem().empty())
        continue;
      // A source that has other pools but may not list Nodes is not being used for node groups.
      // The same goes for the declared kinds that are built in.
      if ((kind->shared || kind->declared) && entry.status() == v1::ScopeCoverage::FORBIDDEN &&
          source.pools() + source.clusters() > 0)
        continue;
      PrintNotice(absl::StrCat(kind->plural, " of source ", source.name(),
                               " are not listed: ", entry.problem()));
      incomplete = true;
    }
  }
  return incomplete;
}

std::string DescribeUnread(const v1::Unread& unread) {
  return absl::StrCat("cannot describe ", unread.cluster(), unread.pool().empty() ? "" : "/",
                      unread.pool(), ": ", unread.problem());
}

absl::StatusOr<v1::PoolFilter> ParsePoolFilter(const PoolFilterFlags& flags,
                                               const std::string& source) {
  RETURN_IF_ERROR(Selector::Parse(flags.selector).status());
  v1::PoolFilter filter;
  filter.set_source(source);
  ASSIGN_OR_RETURN(*filter.mutable_namespace_(), flags.namespaces.Single());
  filter.set_selector(flags.selector);
  return filter;
}

}  // namespace rollcall::cli
