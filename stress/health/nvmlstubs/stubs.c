#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>

// NVML's functions take integers and pointers, and return one. So a single signature can pass on the arguments of any
// of them: what it passes beyond those is ignored.
typedef uintptr_t word;
typedef word (*function)(word, word, word, word, word, word, word, word);

// This is NVML_ERROR_FUNCTION_NOT_FOUND.
enum { function_not_found = 13 };

static word forward(const char* name, word a, word b, word c, word d, word e, word f, word g, word h) {
  // go-nvml loads the library with RTLD_GLOBAL. The stubs are hidden, so this cannot find one of them.
  function real = (function)dlsym(RTLD_DEFAULT, name);
  return real ? real(a, b, c, d, e, f, g, h) : function_not_found;
}

#define STUB(name)                                                                                            \
  __attribute__((visibility("hidden"))) word nvml##name(word a, word b, word c, word d, word e, word f, word g, \
                                                        word h) {                                             \
    return forward("nvml" #name, a, b, c, d, e, f, g, h);                                                     \
  }

#include "functions.h"
