#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "k8s_auth/diag/diagnostic.h"

// What every fuzz target shares. Each defines `try_input`.
namespace k8s_auth {

void try_input(std::string_view input);

inline void insist(bool holds) {
  if (!holds) {
    std::abort();
  }
}

// A parser may refuse its input, but only with a diagnosis: any other exception is a crash.
template <typename Parse>
void allow_diagnosis(const Parse& parse) {
  try {
    parse();
  } catch (const Error& error) {
    insist(error.code() != Exit::kUnclassified && *error.what() != '\0');
  }
}

}  // namespace k8s_auth

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is one file, and a program of its own
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  k8s_auth::try_input({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
