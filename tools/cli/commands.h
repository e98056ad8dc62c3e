#pragma once

#include <vector>

#include "tools/command/command.h"
#include "tools/manifests/manifests.h"

// The commands that talk to a server, by the file that has them.
namespace sluice::cli {

std::vector<Command> client_commands(
    Command submit);  // That and all below, in the order of the help.

// apply.cc
Command apply_command();
Command create_command();
// Of every command that reads objects from files.
std::vector<Option> file_options(std::vector<std::string>& paths, manifests::Options& reading);

// submit.cc
Command create_queue_command();

// get.cc
Command get_command();

// history/history.cc
Command history_command();

// describe.cc
Command describe_command();

// explain.cc
Command explain_command();
Command estimates_command();
Command what_if_command();

// watch.cc
Command watch_command();
Command wait_command();

// changes/transitions.cc
Command finish_command();
Command fail_command();
Command evict_command();
Command release_command();
Command suspend_command();
Command resume_command();
Command condition_command();
Command reserve_command();
Command check_command();
Command reclaim_command();

// In changes/, each in the file of its name.
Command delete_command();
Command undelete_command();
Command retry_command();
Command set_command();

// claim.cc
Command claim_command();
Command renew_command();

// result.cc
Command result_command();

// status.cc
Command status_command();

// usage_report.cc
Command usage_command();

// kubeconfig.cc
Command kubeconfig_command();

}  // namespace sluice::cli
