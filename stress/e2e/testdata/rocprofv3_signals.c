// A stand-in for the way in which rocprofv3 takes signals: it wraps sigaction, and whatever handler a program asks
// for, SIGINT and SIGTERM get one that ends the process.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>

static void finalise(int number, siginfo_t *info, void *context) { raise(number); }

int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  int (*real)(int, const struct sigaction *, struct sigaction *) = dlsym(RTLD_NEXT, "sigaction");
  if (!action || (number != SIGINT && number != SIGTERM)) return real(number, action, old);
  struct sigaction own = *action;
  own.sa_flags |= SA_SIGINFO | SA_RESETHAND;
  own.sa_sigaction = finalise;
  return real(number, &own, old);
}
