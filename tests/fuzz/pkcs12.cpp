#include <string>

#include "fuzz.h"
#include "k8s_auth/crypto/client_certificate.h"

// Most seeds have no MAC, which would turn every mutation away before its contents were read.
void k8s_auth::try_input(std::string_view input) {
  for (const char* password : {"", "password"}) {
    allow_diagnosis([&] {
      insist(!parse_client_certificate(std::string{input}, Secret{password}).der.empty());
    });
  }
}
