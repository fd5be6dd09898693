#include "services/collector/kubernetes/pods/pod_filter.h"

#include "services/providers/common/workload.h"
#include "tests/support/simulation.h"
#include "tests/support/workload_objects.h"

namespace rollcall::testing {
namespace {

Object BoundPod(const Snapshot& objects, const std::string& name) {
  for (const v1::Record& record : RecordsOf(objects)) {
    if (KindOf(record) == workloads::kBoundPod && record.name() == name)
      return Object(std::make_shared<const v1::Record>(record));
  }
  throw std::runtime_error("no pod is named " + name);
}

TEST(PodFilter, KeepsOnePodForEachNodeAndCauseOnceThousandsMatter) {
  Snapshot o;
  AddRunningPod(o, "web-0", "a");
  AddRunningPod(o, "web-1", "b");
  AddRunningPod(o, "web-2", "a")["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"] = "true";
  PodFilter filter({});
  const Object first = BoundPod(o, "web-0");
  int kept = 0;
  for (int i = 0; i < 3000; ++i) kept += filter.IsRedundant(first) ? 0 : 1;
  EXPECT_EQ(kept, 2000);
  for (const char* name : {"web-1", "web-2"}) {
    EXPECT_FALSE(filter.IsRedundant(BoundPod(o, name))) << name;
    EXPECT_TRUE(filter.IsRedundant(BoundPod(o, name))) << name;
  }
}

}  // namespace
}  // namespace rollcall::testing
