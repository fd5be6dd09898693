// Debian's Abseil is built without ThreadSanitizer, which therefore cannot see its locks. These
// definitions take the place of the library's, tell the sanitizer what happens, and call the real
// ones. Only the "thread" preset links them.

#include <absl/synchronization/mutex.h>
#include <absl/synchronization/notification.h>
#include <dlfcn.h>
#include <google/protobuf/map_field.h>
#include <sanitizer/tsan_interface.h>

// NOLINTBEGIN: the names are the sanitizer's.
extern "C" {
void AnnotateIgnoreReadsBegin(const char* file, int line);
void AnnotateIgnoreReadsEnd(const char* file, int line);
const char* __tsan_default_options() { return "halt_on_error=1:ignore_noninstrumented_modules=1"; }
}
// NOLINTEND

namespace {

// Returns Abseil's own definition of the calling function.
template <typename Function>
[[gnu::noinline]] Function* Real() {
  Dl_info caller{};
  dladdr(__builtin_return_address(0), &caller);
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, caller.dli_sname));
}

// Annotates a call into Abseil. Reads are ignored during the call, since any thread may evaluate
// another thread's condition.
class ScopedAnnotation {
 public:
  ScopedAnnotation(void* released, void* acquired) : acquired_(acquired) {
    if (released != nullptr) __tsan_release(released);
    AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
  }
  ~ScopedAnnotation() {
    AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
    if (acquired_ != nullptr) __tsan_acquire(acquired_);
  }

 private:
  void* acquired_;
};

}  // namespace

namespace absl {

void Mutex::Lock() {
  static auto* const kReal = Real<void(Mutex*)>();
  const ScopedAnnotation annotation(nullptr, this);
  kReal(this);
}

void Mutex::Unlock() {
  static auto* const kReal = Real<void(Mutex*)>();
  const ScopedAnnotation annotation(this, nullptr);
  kReal(this);
}

void Mutex::LockWhen(const Condition& cond) {
  Lock();
  Await(cond);
}

bool Mutex::LockWhenWithTimeout(const Condition& cond, Duration timeout) {
  Lock();
  return AwaitWithTimeout(cond, timeout);
}

void Mutex::Await(const Condition& cond) { AwaitWithTimeout(cond, InfiniteDuration()); }

bool Mutex::AwaitWithTimeout(const Condition& cond, Duration timeout) {
  static auto* const kReal = Real<bool(Mutex*, const Condition&, Duration)>();
  const ScopedAnnotation annotation(this, this);
  return kReal(this, cond, timeout);
}

void Notification::Notify() {
  const MutexLock lock(&mutex_);
  notified_yet_.store(true, std::memory_order_release);
}

void Notification::WaitForNotification() const {
  WaitForNotificationWithTimeout(InfiniteDuration());
}

bool Notification::WaitForNotificationWithTimeout(Duration timeout) const {
  const MutexLock lock(&mutex_);
  return mutex_.AwaitWithTimeout(Condition(this, &Notification::HasBeenNotified), timeout);
}

}  // namespace absl

// Under this sanitizer, protobuf's header adds two members to a map field that Debian's library
// does not know of, so the library cannot measure one.
size_t google::protobuf::internal::MapFieldBase::SpaceUsedExcludingSelfLong() const { return 0; }
