// Owners and access control lists.
#include <fmt/core.h>

#include <array>

#include "k8s_auth/os/system.h"
#include "os/primitives.h"

// These need windows.h first.
#include <aclapi.h>
#include <sddl.h>

namespace k8s_auth {
namespace {

constexpr ACCESS_MASK kReading = FILE_READ_DATA | GENERIC_READ | GENERIC_ALL;
constexpr ACCESS_MASK kWriting = FILE_WRITE_DATA | FILE_APPEND_DATA | FILE_DELETE_CHILD | DELETE |
                                 WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL;

std::string text_of_sid(PSID sid) {
  wchar_t* text = nullptr;
  if (sid == nullptr || ConvertSidToStringSidW(sid, &text) == 0) {
    return "";
  }
  return narrow(Local<wchar_t>{text}.get());
}

// The system itself, the administrators, and Windows' installer, which owns C:\ and its own files.
bool is_part_of_system(std::string_view sid) {
  return sid == "S-1-5-18" || sid == "S-1-5-32-544" ||
         sid == "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464";
}

// These two stand for whoever owns the file.
bool stands_for_owner(std::string_view sid) { return sid == "S-1-3-0" || sid == "S-1-3-4"; }

struct Security {
  explicit Security(const Handle& file) {
    PSECURITY_DESCRIPTOR whole = nullptr;
    failure = !file ? GetLastError()
                    : GetSecurityInfo(file.get(), SE_FILE_OBJECT,
                                      OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                                      &owner, nullptr, &list, nullptr, &whole);
    descriptor.reset(whole);
  }

  PSID owner = nullptr;
  ACL* list = nullptr;  // with none, everybody may do everything
  DWORD failure = 0;
  Local<void> descriptor;
};

bool set_access_list(const Handle& file, ACL* list, bool inherits) {
  const DWORD failure =
      SetSecurityInfo(file.get(), SE_FILE_OBJECT,
                      DACL_SECURITY_INFORMATION | (inherits ? UNPROTECTED_DACL_SECURITY_INFORMATION
                                                            : PROTECTED_DACL_SECURITY_INFORMATION),
                      nullptr, nullptr, list, nullptr);
  SetLastError(failure);
  return failure == 0;
}

// A memory stick's or a virtual machine's file system may keep no such lists.
bool keeps_rights(const Handle& file) {
  DWORD abilities = 0;
  return GetVolumeInformationByHandleW(file.get(), nullptr, 0, nullptr, nullptr, &abilities,
                                       nullptr, 0) == 0 ||
         (abilities & FILE_PERSISTENT_ACLS) != 0;
}

}  // namespace

std::string user_id() {
  static const std::string sid = [] {
    HANDLE opened = nullptr;
    OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened);
    const Handle token{opened};
    struct {
      TOKEN_USER user;
      std::array<BYTE, SECURITY_MAX_SID_SIZE> room;
    } answer{};
    if (DWORD size = 0;
        GetTokenInformation(token.get(), TokenUser, &answer, sizeof answer, &size) == 0) {
      fail({.message = "Windows does not say who we are: " + last_failure().reason()});
    }
    return text_of_sid(answer.user.User.Sid);
  }();
  return sid;
}

// The owner is named, or a program that runs as an administrator would give the file to all of
// them.
SECURITY_ATTRIBUTES* private_attributes() {
  static SECURITY_ATTRIBUTES attributes = [] {
    SECURITY_ATTRIBUTES made{.nLength = sizeof made};
    const std::wstring rights = widen(fmt::format("O:{0}D:P(A;OICI;FA;;;{0})", user_id()));
    if (ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rights.c_str(), SDDL_REVISION_1, &made.lpSecurityDescriptor, nullptr) == 0) {
      throw std::bad_alloc{};
    }
    return made;
  }();
  return &attributes;
}

Rights rights_of(const Handle& file) {
  const Security security{file};
  if (security.failure != 0) {
    return {};
  }
  const std::string owner = text_of_sid(security.owner);
  ACCESS_MASK granted = security.list == nullptr ? GENERIC_ALL : 0;
  void* entry = nullptr;
  for (DWORD i = 0; security.list != nullptr && GetAce(security.list, i, &entry) != 0; ++i) {
    auto* grant = static_cast<ACCESS_ALLOWED_ACE*>(entry);
    if (grant->Header.AceType == ACCESS_ALLOWED_ACE_TYPE ||
        grant->Header.AceType == ACCESS_ALLOWED_CALLBACK_ACE_TYPE) {
      const std::string sid = text_of_sid(&grant->SidStart);
      granted |=
          sid == user_id() || stands_for_owner(sid) || is_part_of_system(sid) ? 0 : grant->Mask;
    }
  }
  return {.owner = owner,
          .is_ours = owner == user_id(),
          .is_systems = is_part_of_system(owner),
          .others_read = (granted & kReading) != 0,
          .others_write = (granted & kWriting) != 0};
}

bool is_open_to_others(const std::string& path) {
  const Handle file = open_place(path, READ_CONTROL);
  const Rights rights = rights_of(file);
  return file && keeps_rights(file) && (rights.others_read || rights.others_write);
}

bool close_to_others(const std::string& path) {
  const Handle file = open_place(path, READ_CONTROL | WRITE_DAC);
  ACL* list = nullptr;
  BOOL is_present = FALSE;
  BOOL is_default = FALSE;
  return file &&
         GetSecurityDescriptorDacl(private_attributes()->lpSecurityDescriptor, &is_present, &list,
                                   &is_default) != 0 &&
         set_access_list(file, list, false);
}

bool inherit_rights(const Handle& file) {
  ACL none{};
  return !keeps_rights(file) || (InitializeAcl(&none, sizeof none, ACL_REVISION) != 0 &&
                                 set_access_list(file, &none, true));
}

bool copy_rights(const std::string& original, const Handle& copy) {
  const Security security{open_place(original, READ_CONTROL)};
  SECURITY_DESCRIPTOR_CONTROL control = 0;
  DWORD revision = 0;
  SetLastError(security.failure);
  return !keeps_rights(copy) ||
         (security.failure == 0 &&
          GetSecurityDescriptorControl(security.descriptor.get(), &control, &revision) != 0 &&
          set_access_list(copy, security.list, (control & SE_DACL_PROTECTED) == 0));
}

Outcome copy_owner(const std::string& original, const Handle& copy) {
  const Security security{open_place(original, READ_CONTROL)};
  // An administrator's programs give their files to all administrators, which is no choice to keep.
  const std::string owner = text_of_sid(security.owner);
  if (!keeps_rights(copy) || owner.empty() || owner == user_id() || is_part_of_system(owner)) {
    return Outcome{};
  }
  return Outcome{
      static_cast<long>(SetSecurityInfo(copy.get(), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION,
                                        security.owner, nullptr, nullptr, nullptr))};
}

void explain_denial(const std::string& /*path*/, Diagnostic& fault) {
  fault.notes.push_back("we run as the account " + user_id());
  fault.help = "let this account read it; icacls shows who may, and grants the right";
}

}  // namespace k8s_auth
