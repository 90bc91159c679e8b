// A program that runs hipstress as a library, and checks that its own signals and exit are still its own.
#define _GNU_SOURCE
#include <assert.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hipstress.h"

#define RUN(...) hipstress_run(sizeof((const char*[]){__VA_ARGS__}) / sizeof(char*), (const char*[]){__VA_ARGS__})

static volatile sig_atomic_t caught[NSIG];
static sigjmp_buf after_fault;

static void count(int number) { caught[number]++; }
static void interrupt(int number) { kill(getpid(), SIGINT); }
static void recover(int number) { siglongjmp(after_fault, 1); }
static void say_exit(void) { puts("the host exits"); }

static void handle(int number, void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK};
    assert(sigaction(number, &action, NULL) == 0);
}

int main(void) {
    atexit(say_exit);
    const int own[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGCHLD};
    const int owns = sizeof own / sizeof *own;
    for (int i = 0; i < owns; i++) handle(own[i], count);

    // Every outcome comes back as a number.
    assert(RUN("counters", "--backend", "cpu") == 0);
    assert(RUN("counters", "--backend", "cpu", "--inject", "flip") == 1);
    assert(RUN("counters", "--backend", "cpu", "--inject", "hang", "--timeout", "1s") == 1);
    assert(RUN("--no-such-flag") == 2);
    assert(RUN("--help") == 0);

    // Ctrl-C during a run goes to the host, and the run goes on. It outlasts the time for which the hang would have
    // let the command wait before it ended its process.
    handle(SIGALRM, interrupt);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300000}, NULL);
    assert(RUN("tracer", "--backend", "cpu", "--option", "burst=4", "--iterations", "1000", "--duration", "2s") == 0);
    assert(caught[SIGINT] == 1 && caught[SIGCHLD] == 0);
    for (int i = 0; i < owns; i++) {
        struct sigaction now;
        assert(sigaction(own[i], NULL, &now) == 0 && now.sa_handler == count);
    }

    // A report that nobody reads is an error of the run's, and not the end of the host.
    fflush(stdout);
    int ends[2];
    const int saved = dup(STDOUT_FILENO);
    assert(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDOUT_FILENO) >= 0);
    assert(RUN("counters", "--backend", "cpu") == 3);
    dup2(saved, STDOUT_FILENO);

    handle(SIGSEGV, recover);
    if (sigsetjmp(after_fault, 1) == 0) {
        raise(SIGSEGV);
        abort();
    }
    return 0;
}
