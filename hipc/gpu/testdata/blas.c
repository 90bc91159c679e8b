// A stand-in for a vendor's matrix library that records its calls. The test appends one STAND_IN line for each
// function that the library is to export.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifndef VERSION
#define VERSION 130100
#endif
// How many kernels the heuristic finds.
#ifndef ALGORITHMS
#define ALGORITHMS 1
#endif

char blas_log[1 << 16];

static int64_t record(const char *name, const char *signature, const uint64_t *p) {
  static uint64_t handles;
  if (strstr(name, "GetVersion")) return VERSION;
  char *end = blas_log + strlen(blas_log);
  end += sprintf(end, "%s", name);
  for (int i = 0; signature[i]; i++) {
    switch (signature[i]) {
      case 'i': end += sprintf(end, " %d", (int32_t)p[i]); break;
      case 'w': end += sprintf(end, p[i] >> 32 ? " *" : " %lu", p[i]); break;
      case 'I': *(int32_t *)p[i] = ALGORITHMS; break;
      case 'W': *(uint64_t *)p[i] = ++handles; break;
    }
  }
  strcpy(end, ";");
  return 0;
}

#define SIX(type, x) type x##0, type x##1, type x##2, type x##3, type x##4, type x##5
#define ALL(type) SIX(type, a), SIX(type, b), SIX(type, c), SIX(type, d)
#define STAND_IN(name, signature) \
  int64_t name(ALL(uint64_t)) { return record(#name, signature, (uint64_t[]){ALL()}); }
