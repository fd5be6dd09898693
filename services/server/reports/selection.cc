#include "services/server/reports/selection.h"

#include "services/common/status_macros.h"
#include "services/server/history/lookup.h"
#include "services/server/history/rollouts.h"

namespace rollcall {

absl::StatusOr<ReportSelection> ReportSelection::Load(const HistoryReader& history_reader,
                                                      const v1::Target& target,
                                                      const AccessScope& access) {
  RETURN_IF_ERROR(access.Check(target.source(), target.namespace_()));
  if (target.kind().empty() && !target.name().empty())
    return InvalidArgument("a name needs a kind");
  ASSIGN_OR_RETURN(const Selector selector, Selector::Parse(target.selector()));
  ReportSelection selection(target, access);
  ASSIGN_OR_RETURN(selection.directory_, ClusterDirectory::Load(history_reader, access));
  if (target.kind().empty() && target.selector().empty()) return selection;

  ASSIGN_OR_RETURN(const std::vector<KnownObject> objects,
                   target.kind().empty() ? history_reader.store.FindObjects("", "")
                                         : PoolsOf(history_reader, target, access));
  auto& uids = selection.uids_.emplace();
  for (const auto& [source, record] : objects) {
    const v1::ObjectRef object = RefTo(source, record);
    if (!target.kind().empty() || (IsWithinTarget(target, object) &&
                                   selection.directory_.LabelsMatch(selector, object, record)))
      uids[source].insert(record.uid());
  }
  return selection;
}

bool ReportSelection::Contains(const v1::ObjectRef& object) const {
  if (!access_->Allows(object.source(), object.namespace_())) return false;
  // A target that matched nothing, and named no namespace, is not in the selected one.
  if (object.uid().empty() && !target_.namespace_().empty() && object.namespace_().empty())
    return false;
  if (!uids_) return IsWithinTarget(target_, object);
  const auto source = uids_->find(object.source());
  return source != uids_->end() && source->second.contains(object.uid());
}

bool ReportSelection::Spans(const std::string& source) const {
  return access_->AllowsSource(source) &&
         (uids_ ? uids_->contains(source) : MatchesSource(target_.source(), source));
}

}  // namespace rollcall
