// ListWaits.

#include <absl/algorithm/container.h>
#include <absl/strings/numbers.h>

#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/server/history/lookup.h"

namespace rollcall {
namespace {

// These keep one page from holding up other readers, or outgrowing a message.
constexpr int kMostPassedOver = 20'000;
constexpr size_t kLargestPage = size_t{3} << 20U;

// A wait was answered under its own caller's scopes. Another reader gets it only if nothing in it
// can concern what that reader may not see, and then without the names that the caller left out.
bool Admit(const Clearance& clearance, v1::FinishedWait& wait) {
  if (clearance.SeesEverything() || clearance.text() == wait.scopes()) return true;
  const auto& verdicts = wait.response().verdicts();
  const auto is_seen = [&clearance](const v1::Verdict& verdict) {
    const v1::ObjectRef& object = verdict.object();
    return !object.uid().empty() && clearance.Sees(object.source(), object.namespace_());
  };
  if (verdicts.empty() || verdicts.size() != wait.verdict_count() ||
      !absl::c_all_of(verdicts, is_seen))
    return false;
  wait.clear_scopes();
  wait.mutable_response()->clear_reasons();
  wait.mutable_request()->mutable_requirements()->clear_exclude();
  for (v1::Target& target : *wait.mutable_request()->mutable_targets()) {
    if (target.has_requirements()) target.mutable_requirements()->clear_exclude();
  }
  return true;
}

bool Concerns(const v1::Target& target, const std::optional<Matcher>& matcher,
              const v1::FinishedWait& wait) {
  if (target.ByteSizeLong() == 0) return true;
  return absl::c_any_of(wait.response().verdicts(), [&](const v1::Verdict& verdict) {
    const v1::ObjectRef& object = verdict.object();
    return IsWithin(target, object) && (target.name().empty() || target.name() == object.name()) &&
           (!matcher || matcher->MatchesKind({object.group(), object.kind()}));
  });
}

}  // namespace

absl::StatusOr<v1::ListWaitsResponse> ListWaits(const Archive& archive,
                                                const v1::ListWaitsRequest& request,
                                                const Clearance& clearance) {
  const v1::Target& target = request.target();
  RETURN_IF_ERROR(clearance.Check(target.source(), target.namespace_()));
  if (!target.selector().empty())
    return Invalid("waits are kept without their targets' labels; give a name");
  std::optional<Matcher> matcher;
  if (!target.kind().empty()) {
    ASSIGN_OR_RETURN(matcher, Matcher::Parse(target, archive.providers));
  }
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const std::string token, DecodeToken("waits", request.page_token()));
  int64_t last = INT64_MAX;
  if (!token.empty() && !absl::SimpleAtoi(token, &last))
    return Invalid("the token is damaged; start again without it");

  v1::ListWaitsResponse response;
  int passed_over = 0;
  size_t bytes = 0;
  const absl::Time since = request.has_since() ? FromProto(request.since()) : absl::InfinitePast();
  RETURN_IF_ERROR(archive.store.ReadWaits(last, since, [&](v1::FinishedWait& wait) {
    const bool wanted = Concerns(target, matcher, wait) && Admit(clearance, wait);
    if (wanted ? response.waits_size() == size || bytes > kLargestPage
               : ++passed_over > kMostPassedOver) {
      response.set_next_page_token(EncodeToken("waits", absl::StrCat(last)));
      return false;
    }
    last = wait.id();
    if (wanted) bytes += (*response.add_waits() = std::move(wait)).ByteSizeLong();
    return true;
  }));
  return response;
}

}  // namespace rollcall
