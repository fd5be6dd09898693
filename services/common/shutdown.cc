#include "services/common/shutdown.h"

#include <algorithm>
#include <csignal>

#include <unistd.h>

#include "rollcall/clock.h"

namespace rollcall {
namespace {

sigset_t Signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

}  // namespace

Shutdown::Shutdown() {
  const sigset_t signals = Signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

bool Shutdown::Await(absl::Duration timeout) {
  const sigset_t signals = Signals();
  const SystemClock clock;
  const absl::Duration deadline = clock.Elapsed() + timeout;
  // The wait also ends early when the process is stopped and continued.
  do {
    const timespec left = absl::ToTimespec(
        std::clamp(deadline - clock.Elapsed(), absl::ZeroDuration(), absl::Hours(1)));
    requested_ = requested_ || sigtimedwait(&signals, nullptr, &left) > 0;
  } while (!requested_ && clock.Elapsed() < deadline);
  return requested_;
}

void Shutdown::Request() { kill(getpid(), SIGTERM); }

}  // namespace rollcall
