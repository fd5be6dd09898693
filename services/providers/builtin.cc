#include "services/providers/cluster_api/provider.h"
#include "services/providers/common/providers.h"
#include "services/providers/gke/provider.h"
#include "services/providers/karpenter/provider.h"
#include "services/providers/nodes/provider.h"
#include "services/providers/openshift/provider.h"

namespace rollcall {

const Providers& BuiltinProviders() {
  static const Providers* const providers = [] {
    std::vector<std::unique_ptr<Provider>> all;
    all.push_back(cluster_api::NewProvider());
    all.push_back(gke::NewProvider());
    all.push_back(karpenter::NewProvider());
    all.push_back(openshift::NewProvider());
    all.push_back(nodes::NewProvider(/*others=*/all));
    return new Providers(std::move(all));
  }();
  return *providers;
}

}  // namespace rollcall
