#pragma once

#include <openssl/types.h>

#include <algorithm>
#include <memory>
#include <new>
#include <string>
#include <string_view>

namespace k8s_auth {

// Call before any EVP, X509 or TLS function. It costs milliseconds, so never on a cache hit.
void start_openssl();

inline const unsigned char* bytes_in(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

inline unsigned char* room_in(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

// As in `from_der(d2i_X509, der)`. The caller owns the result, which is null for a damaged one.
template <typename Object>
Object* from_der(Object* (*decode)(Object**, const unsigned char**, long), std::string_view der) {
  const unsigned char* start = bytes_in(der);
  return decode(nullptr, &start, static_cast<long>(der.size()));
}

// As in `to_der(i2d_X509, certificate)`.
template <typename Object>
std::string to_der(int (*encode)(const Object*, unsigned char**), const auto* object) {
  std::string der(static_cast<std::size_t>(std::max(encode(object, nullptr), 0)), '\0');
  unsigned char* start = room_in(der);
  if (der.empty() || encode(object, &start) <= 0) {
    throw std::bad_alloc{};
  }
  return der;
}

template <auto Free>
struct FreeWith {
  template <typename Object>
  void operator()(Object* object) const {
    Free(object);
  }
};

// A C library's object, as in `Owned<X509, X509_free>`.
template <typename Object, auto Free>
using Owned = std::unique_ptr<Object, FreeWith<Free>>;

}  // namespace k8s_auth
