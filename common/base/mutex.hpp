#pragma once

#include <condition_variable>
#include <mutex>
#include <shared_mutex>

// The standard library's locks, with the attributes that clang's thread safety analysis reads. The linter
// runs that analysis, so a member marked GUARDED_BY cannot be used without its mutex.
#ifdef __clang__
#define TBHUB_LOCKING(...) __attribute__((__VA_ARGS__))
#else
#define TBHUB_LOCKING(...)
#endif

/// Marks a member that may be used only while the mutex is held.
#define GUARDED_BY(mutex) TBHUB_LOCKING(guarded_by(mutex))
/// Marks a function or lambda whose caller holds the mutex.
#define REQUIRES(...) TBHUB_LOCKING(requires_capability(__VA_ARGS__))
/// Marks a function or lambda whose caller holds the mutex at least for reading.
#define REQUIRES_SHARED(...) TBHUB_LOCKING(requires_shared_capability(__VA_ARGS__))

namespace tbhub {

class TBHUB_LOCKING(capability("mutex")) Mutex {
 public:
  void lock() TBHUB_LOCKING(acquire_capability()) { mutex_.lock(); }
  void unlock() TBHUB_LOCKING(release_capability()) { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

class TBHUB_LOCKING(capability("mutex")) SharedMutex {
 public:
  void lock() TBHUB_LOCKING(acquire_capability()) { mutex_.lock(); }
  void unlock() TBHUB_LOCKING(release_capability()) { mutex_.unlock(); }
  void lock_shared() TBHUB_LOCKING(acquire_shared_capability()) { mutex_.lock_shared(); }
  void unlock_shared() TBHUB_LOCKING(release_shared_capability()) { mutex_.unlock_shared(); }

 private:
  std::shared_mutex mutex_;
};

/// Holds a `Mutex` or a `SharedMutex` exclusively until the end of the scope. It can be unlocked in between.
template <class AnyMutex>
class TBHUB_LOCKING(scoped_lockable) Lock {
 public:
  explicit Lock(AnyMutex& mutex) TBHUB_LOCKING(acquire_capability(mutex)) : lock_(mutex) {}
  ~Lock() TBHUB_LOCKING(release_capability()) = default;

  void lock() TBHUB_LOCKING(acquire_capability()) { lock_.lock(); }
  void unlock() TBHUB_LOCKING(release_capability()) { lock_.unlock(); }

 private:
  std::unique_lock<AnyMutex> lock_;
};

/// Holds a `SharedMutex` for reading until the end of the scope.
class TBHUB_LOCKING(scoped_lockable) ReadLock {
 public:
  explicit ReadLock(SharedMutex& mutex) TBHUB_LOCKING(acquire_shared_capability(mutex)) : lock_(mutex) {}
  ~ReadLock() TBHUB_LOCKING(release_capability()) = default;

 private:
  std::shared_lock<SharedMutex> lock_;
};

/// Waits with a `Lock`. Write a predicate that reads guarded members as `[&]() REQUIRES(mutex_) { ... }`.
using Condition = std::condition_variable_any;

}  // namespace tbhub
