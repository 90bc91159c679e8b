/* hipstress as a library, for tracers that live inside the process that they trace. */
#ifndef HIPSTRESS_H
#define HIPSTRESS_H

#ifdef __cplusplus
extern "C" {
#endif

/* Runs a scenario in this process, and returns the exit code that `hipstress run` would have given.
 *
 * argv holds what would follow `hipstress run`, with no name of a program before it. The report goes to standard
 * output, or where the flags say.
 *
 * The call does not end the process, and does not catch SIGINT, SIGTERM or SIGHUP. It may be made again, from any
 * thread; calls run one at a time. Do not unload the library, or call it in the child of a fork. */
int hipstress_run(int argc, const char* const* argv);

#ifdef __cplusplus
}
#endif

#endif
