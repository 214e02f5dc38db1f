#pragma once

#include "arguments.hpp"

// ecTrans's routines. generate.py writes the Fortran entry points that call them, and transi calls them too.

namespace tesseral::ectrans {

/// Stops the program, as ecTrans does, if the routine fails or leaves an argument unused.
void run_routine(const char* name, void (*routine)(Arguments&), std::span<Argument> given,
                 const Library& library) noexcept;

// setup.cpp
void setup_trans0(Arguments& arguments);
void setup_trans(Arguments& arguments);
void get_current(Arguments& arguments);
void trans_release(Arguments& arguments);
void trans_end(Arguments& arguments);

// inquiries.cpp
void trans_inq(Arguments& arguments);
void ini_spec_dist(Arguments& arguments);
void trans_pnm(Arguments& arguments);
void sugawc(Arguments& arguments);

// transforms.cpp
void inv_trans(Arguments& arguments);
void dir_trans(Arguments& arguments);
void inv_transad(Arguments& arguments);
void dir_transad(Arguments& arguments);

// global_fields.cpp
void dist_grid(Arguments& arguments);
void gath_grid(Arguments& arguments);
void dist_spec(Arguments& arguments);
void gath_spec(Arguments& arguments);

// diagnostics.cpp
void specnorm(Arguments& arguments);
void gpnorm_trans(Arguments& arguments);
void gpnorm_transtl(Arguments& arguments);
void gpnorm_transad(Arguments& arguments);
void vordiv_to_uv(Arguments& arguments);

}  // namespace tesseral::ectrans
