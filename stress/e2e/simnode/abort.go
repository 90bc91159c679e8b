package simnode

// #include <pthread.h>
// #include <stdlib.h>
// static void *die(void *unused) { abort(); }
// static void abort_on_own_thread(void) {
//   pthread_t thread;
//   pthread_create(&thread, NULL, die, NULL);
// }
import "C"

import (
	"fmt"
	"os"
)

// abort ends the process as ROCr does, from a thread of the runtime's own.
func abort(message string) {
	fmt.Fprintln(os.Stderr, message)
	C.abort_on_own_thread()
	select {}
}
