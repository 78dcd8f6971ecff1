#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>

namespace k8s_auth {

// Call before any EVP, X509 or TLS function. It costs milliseconds, so never on a cache hit.
void start_openssl();

// A PEM callback whose `password` is a `std::string`. Without one, OpenSSL asks on the terminal.
int supply_password(char* buffer, int size, int writing, void* password);

// The first private key in `pem`, which the caller owns. Null when there is none to be read.
EVP_PKEY* read_private_key(std::string_view pem, std::string password);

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
