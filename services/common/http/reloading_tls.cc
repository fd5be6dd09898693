#include "services/common/http/reloading_tls.h"

#include <spdlog/spdlog.h>

#include "services/common/text.h"

namespace rollcall {

TlsMaterial ReloadingTls::Current() {
  absl::StatusOr<TlsMaterial> material = LoadTls(files_);
  absl::MutexLock lock(&mutex_);
  if (std::exchange(problem_, material.status()) != material.status() && !material.ok())
    spdlog::warn("cannot reload the certificates; keeping the previous ones: {}",
                 Printable(material.status().message()));
  if (material.ok() && *material != material_) {
    spdlog::info("the certificates have changed");
    material_ = *std::move(material);
  }
  return material_;
}

}  // namespace rollcall
