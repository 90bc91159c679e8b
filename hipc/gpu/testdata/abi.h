// What abi_test.go needs to ask a vendor's header about its declarations.
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include <cstddef>
#include <cstdio>
#include <cstring>
#include <type_traits>

#include "binding.h"

#define SHOW(...) std::printf("%lld\n", (long long)(__VA_ARGS__))
#define AT(type, field) offsetof(type, field)

// fits reports whether a parameter of type T is what a letter of a signature says.
template <class T>
constexpr bool fits(char letter) {
  constexpr bool integer = std::is_integral_v<T> || std::is_enum_v<T>;
  if (letter == 'i') return integer && sizeof(T) <= 4;
  if (letter == 'w') return (integer || std::is_pointer_v<T>) && sizeof(T) == 8;
  if (letter == 'h') return std::is_class_v<T> && sizeof(T) == sizeof(gpu_ipc_handle);
  if (letter == 'u') return std::is_class_v<T> && sizeof(T) == 128;
  if constexpr (std::is_pointer_v<T>) {
    using To = std::remove_pointer_t<T>;
    if (letter == 'b') return true;
    if constexpr (std::is_scalar_v<To> && !std::is_const_v<To>) {
      if (letter == 'I') return fits<To>('i') && sizeof(To) == 4;
      if (letter == 'W') return fits<To>('w');
      if (letter == 'F') return std::is_same_v<To, float>;
    }
  }
  return false;
}

template <class Result, class... Params>
bool has_signature(Result (*)(Params...), char result, const char *letters) {
  bool ok = fits<Result>(result) && std::strlen(letters) == sizeof...(Params);
  ((ok = ok && fits<Params>(*letters++)), ...);
  return ok;
}

// Only the function's type is used, so there is no library to link.
#define declared(function, result, letters) has_signature(decltype(&function){}, result, letters)
