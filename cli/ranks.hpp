#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tesseral/group.hpp"

// The program's own calls of MPI. Without a launcher it is one rank, and never starts MPI: that takes time, and many
// runs at once would race for Open MPI's session folder.

namespace tesseral::cli::ranks {

void start(int& argc, char**& argv);
void finish();
[[noreturn]] void abort(int exit_status);

int own();
int count();
/// Refuses a launcher that has started several processes, which MPI does not see as one job.
void check_launcher();

/// The bytes that this rank has sent to other nodes so far. Only a simulated cluster knows them.
std::optional<Index> bytes_between_nodes();

// The rest is collective.
Group open_world(const GroupOptions& options);
void broadcast(std::string& text, int root);
double maximum(double value);
std::vector<Index> of_each(Index value);
/// Combines over the ranks of this one's node: the bits by "or", and the count by a sum.
void combine_on_node(std::span<std::byte> bits, int& total);

}  // namespace tesseral::cli::ranks
