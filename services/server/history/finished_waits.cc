#include "services/server/history/finished_waits.h"

#include <absl/algorithm/container.h>
#include <absl/strings/numbers.h>

#include "services/common/status_macros.h"
#include "services/common/times.h"
#include "services/server/history/lookup.h"

namespace rollcall {
namespace {

// These limits keep one page from blocking other readers or exceeding the maximum message size.
constexpr int kMaxSkipped = 20'000;
constexpr size_t kMaxPageBytes = size_t{3} << 20U;

// These reasons name objects in other namespaces than their verdict's, or in another source.
void RedactWorkloads(v1::Reason& reason) {
  static constexpr const Code* kCodes[] = {&codes::kBudgetNeverAllows,
                                           &codes::kBudgetAllowsNone,
                                           &codes::kBudgetsOverlap,
                                           &codes::kDoNotDisrupt,
                                           &codes::kPodNotTerminating,
                                           &codes::kVolumeNotDetaching,
                                           &codes::kDaemonPodNotReady,
                                           &codes::kWorkloadUnavailable,
                                           &codes::kWorkloadAlreadyUnavailable};
  if (absl::c_none_of(kCodes, [&reason](const Code* code) { return code->name == reason.code(); }))
    return;
  reason.set_message("pods and workloads are shown only to a reader with the caller's scopes");
  reason.clear_hint();
  reason.clear_objects();
}

bool MatchesTarget(const v1::Target& target, const std::optional<Matcher>& matcher,
                   const v1::FinishedWait& wait) {
  if (target.ByteSizeLong() == 0) return true;
  return absl::c_any_of(wait.response().verdicts(), [&](const v1::Verdict& verdict) {
    const v1::ObjectRef& object = verdict.object();
    return IsWithinTarget(target, object) &&
           (target.name().empty() || target.name() == object.name()) &&
           (!matcher || matcher->MatchesKind({object.group(), object.kind()}));
  });
}

}  // namespace

bool RedactForReader(const AccessScope& access, v1::FinishedWait& wait) {
  if (access.AllowsEverything() || access.text() == wait.scopes()) return true;
  const auto& verdicts = wait.response().verdicts();
  const auto is_allowed = [&access](const v1::Verdict& verdict) {
    const v1::ObjectRef& object = verdict.object();
    return !object.uid().empty() && access.Allows(object.source(), object.namespace_());
  };
  if (verdicts.empty() || verdicts.size() != wait.verdict_count() ||
      !absl::c_all_of(verdicts, is_allowed))
    return false;
  wait.clear_scopes();
  wait.mutable_response()->clear_reasons();
  for (v1::Verdict& verdict : *wait.mutable_response()->mutable_verdicts())
    absl::c_for_each(*verdict.mutable_reasons(), RedactWorkloads);
  wait.mutable_request()->mutable_requirements()->clear_exclude();
  for (v1::Target& target : *wait.mutable_request()->mutable_targets()) {
    if (target.has_requirements()) target.mutable_requirements()->clear_exclude();
  }
  return true;
}

absl::StatusOr<v1::ListWaitsResponse> ListWaits(const HistoryReader& history_reader,
                                                const v1::ListWaitsRequest& request,
                                                const AccessScope& access) {
  const v1::Target& target = request.target();
  RETURN_IF_ERROR(access.Check(target.source(), target.namespace_()));
  if (!target.selector().empty())
    return InvalidArgument(
        "waits cannot be listed by selector, because their targets' labels are not stored; give a "
        "name");
  std::optional<Matcher> matcher;
  if (!target.kind().empty()) {
    ASSIGN_OR_RETURN(Matcher parsed, Matcher::Parse(target, history_reader.providers));
    RETURN_IF_ERROR(CheckKindExists(history_reader, parsed));
    matcher = std::move(parsed);
  }
  ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
  ASSIGN_OR_RETURN(const std::string token, DecodeToken("waits", request.page_token()));
  int64_t last = INT64_MAX;
  if (!token.empty() && !absl::SimpleAtoi(token, &last))
    return InvalidArgument("the page token is invalid; start again without it");

  v1::ListWaitsResponse response;
  int skipped = 0;
  size_t bytes = 0;
  const absl::Time since = request.has_since() ? FromProto(request.since()) : absl::InfinitePast();
  const absl::Time until =
      request.has_until() ? FromProto(request.until()) : absl::InfiniteFuture();
  RETURN_IF_ERROR(history_reader.store.ReadWaits(last, since, until, [&](v1::FinishedWait& wait) {
    const bool wanted = MatchesTarget(target, matcher, wait) && RedactForReader(access, wait);
    if (wanted ? response.waits_size() == size || bytes > kMaxPageBytes : ++skipped > kMaxSkipped) {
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
