// A vendor's library whose every function is carried out by Go code in the test's binary. One EXPORT line is
// appended for each function.
//
// The program promises Go that its calls into a runtime never call back. So each calling thread hands its calls to
// a partner thread, which is free to. The partner also stands for it wherever a runtime keeps state by thread.
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdlib.h>

extern uint64_t simnodeServe(char *name, uint64_t *args);

typedef struct {
  sem_t asked, answered;
  char *name;
  uint64_t *args, result;
} mailbox;

static void await(sem_t *semaphore) {
  while (sem_wait(semaphore) != 0) {
  }
}

static void *serve(void *data) {
  for (mailbox *box = data;;) {
    await(&box->asked);
    box->result = simnodeServe(box->name, box->args);
    sem_post(&box->answered);
  }
}

static uint64_t hand_over(char *name, uint64_t *args) {
  static __thread mailbox *box;
  if (!box) {
    box = calloc(1, sizeof *box);
    sem_init(&box->asked, 0, 0);
    sem_init(&box->answered, 0, 0);
    pthread_t partner;
    if (pthread_create(&partner, NULL, serve, box) != 0) abort();
  }
  box->name = name;
  box->args = args;
  sem_post(&box->asked);
  await(&box->answered);
  return box->result;
}

// Every parameter of these libraries is an integer or a pointer, so one prototype serves all their functions.
typedef uint64_t word;
#define EXPORT(name)                                                                          \
  word name(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j) { \
    return hand_over(#name, (word[]){a, b, c, d, e, f, g, h, i, j});                          \
  }
