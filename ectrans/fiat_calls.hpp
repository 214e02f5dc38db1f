#pragma once

extern "C" {

/// The Fortran handle of fiat's communicator. `ranks` is 0 before MPL_INIT.
void tesseral_fiat_world(int* communicator, int* ranks);
/// Makes the communicators of the wave sets and level sets, which a program may expect SETUP_TRANS0 to have made.
void tesseral_fiat_create_groups(int wave_sets, int level_sets);
/// MPL_INIT, without its printing. `rank` counts from 1.
void tesseral_fiat_start(int* rank, int* ranks);
void tesseral_fiat_end();
/// Prints the message, and stops all ranks.
void tesseral_fiat_abort(const char* letters, int length);
}
