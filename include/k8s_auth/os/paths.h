#pragma once

#include <string>
#include <string_view>
#include <vector>

// How this system spells paths, and where it keeps things. Every system takes / between the parts
// of a path, so joining two needs no function.
namespace k8s_auth {

bool is_absolute(std::string_view path);

// Whether a program's name is a path, and so is not looked up on the PATH.
bool has_folder(std::string_view name);

std::string_view base_name(std::string_view path);
std::string parent_folder(std::string_view path);

// Puts the working directory before a relative path. Links are kept, and empty stays empty.
std::string absolute_path(const std::string& path);

// The value of a variable such as PATH or KUBECONFIG. Empty entries are kept.
std::vector<std::string_view> split_path_list(std::string_view list);

extern const std::string_view kHomeVariable;
extern const std::string_view kTemporaryVariable;
extern const std::string_view kTemporaryFolder;  // when that variable names none
extern const std::string_view kTopFolder;        // holds no project's files

// This user's home by the system's own record, whatever the variables say. Empty without one.
std::string account_home();

// Where programs usually keep the settings and the caches of the user whose home this is.
std::string config_folder_in(const std::string& home);
std::string cache_folder_in(const std::string& home);

// Azure Arc's agent, and the folder of the key files with which it challenges a caller.
std::string arc_agent_program();
std::string arc_key_folder();

}  // namespace k8s_auth
