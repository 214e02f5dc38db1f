! Calls every routine of ecTrans as a model would, and writes all that comes back to a file for each rank.
! Its argument is a folder that has the namelists of drawn_runs.py in `cases`.

#include "in_fourier_space.F90"

program client
  use in_fourier_space
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpl_module, only: mpl_end, mpl_init, mpl_myrank, mpl_nproc
  use parkind1, only: jprb, jprd, jprm
  implicit none
#include "setup_trans0.h"
#include "setup_trans.h"
#include "trans_inq.h"
#include "inv_trans.h"
#include "dir_trans.h"
#include "inv_transad.h"
#include "dir_transad.h"
#include "dist_grid.h"
#include "gath_grid.h"
#include "dist_spec.h"
#include "gath_spec.h"
#include "specnorm.h"
#include "gpnorm_trans.h"
#include "vordiv_to_uv.h"
#include "trans_release.h"
#include "trans_end.h"
#include "get_current.h"
#include "ini_spec_dist.h"
#include "trans_pnm.h"
#include "dist_grid_32.h"
#include "gath_grid_32.h"
#ifdef CURRENT
#include "gpnorm_transtl.h"
#include "gpnorm_transad.h"
#define RADIUS_KIND jprd
#else
#include "sugawc.h"
#define RADIUS_KIND jprb
#endif

  integer :: ns, ew, wave_sets, cases
  logical :: equal_regions, uses_mpi
  ! Whether the results are to be held against those of the current interface.
  logical :: as_current
  real(RADIUS_KIND) :: radius
  namelist /machine/ ns, ew, wave_sets, equal_regions, uses_mpi, radius, cases, as_current

  integer :: truncation, rings, lengths(400), block, levels, variables, surface, seed
  logical :: split, flt, regular, shifted, grid_only, scders, vorgp, divgp, uvder, fields_first
  character(16) :: form
  namelist /problem/ truncation, rings, lengths, split, flt, regular, shifted, grid_only, block, levels, variables, &
    surface, form, scders, vorgp, divgp, uvder, fields_first, seed

  integer :: input, output, ranks, rank, level_sets, own_set, bands, across, handle, previous, number, set
  logical :: has_all_sets
  integer :: reals, all_reals, points, all_points, blocks, all_rings
  integer, allocatable :: regions(:), level_owners(:), surface_owners(:)
  integer(int64) :: shared_state, own_state
  character(512) :: folder
  character(8) :: suffix

  call get_command_argument(1, folder)
  open (newunit=input, file=trim(folder)//'/cases', status='old', action='read')
  read (input, nml=machine)
  ranks = 1
  rank = 1
  if (uses_mpi) then
    call mpl_init(ldinfo=.false.)
    ranks = mpl_nproc()
    rank = mpl_myrank()
  end if
  level_sets = ranks/wave_sets
  write (suffix, '(i0)') rank
  open (newunit=output, file=trim(folder)//'/rank'//suffix, access='stream', status='replace')
  allocate (regions(ranks), source=0)
  number = 0
  call setup_trans0(kmax_resol=2, kprgpns=ns, kprgpew=ew, kprtrw=wave_sets, ldmpoff=.not. uses_mpi, prad=radius, &
                    ldeq_regions=equal_regions, k_regions_ns=bands, k_regions_ew=across, k_regions=regions)
  call record_integers('K_REGIONS', [bands, across, regions(:bands)])
#ifdef CURRENT
  ! A second call changes nothing.
  call setup_trans0(prad=2*radius)
#endif
  previous = 0
  do number = 1, cases
    read (input, nml=problem)
    shared_state = seed
    own_state = seed + 1000*rank
    call deal_orders()
    call set_up()
    call record_current()
    ! Two resolutions exist at once, and handles are used again.
    if (previous > 0) call trans_release(previous)
    previous = handle
    call inquire_grid()
    call record_current()
    call move_grids()
    if (grid_only) cycle
    call inquire_spectra()
    if (.not. regular) call inquire_functions()
    level_owners = drawn(levels, level_sets)
    surface_owners = drawn(surface, level_sets)
    ! On a level set without winds, ecTrans's adjoint of the derivatives reads memory that it has not set.
    has_all_sets = all([(any(level_owners == set), set=1, level_sets)])
    if (regular) call transform_to_regular()
    if (form == 'apart') then
      call transform_apart()
    else
      call transform_together()
    end if
    call transform_through_procedure()
    call move_spectra(truncation)
    if (truncation > 2) call move_spectra(truncation - 2)
    call diagnose()
    call linearize_means()
  end do
  call trans_end()
  close (output)
  if (uses_mpi) call mpl_end(ldmeminfo=.false.)

contains

  subroutine set_up()
    if (regular) then
      call setup_trans(ksmax=truncation, kdgl=rings, kdlon=lengths(1), ldsplit=split, ldll=.true., ldshiftll=shifted, &
                       lduserpnm=.false., ldusefftw=.true., kresol=handle)
    else
      call setup_trans(ksmax=truncation, kdgl=rings, kloen=lengths(:rings), ldsplit=split, lduseflt=flt, &
                       ldgridonly=grid_only, ldusefftw=.true., ldkeeprpnm=.true., kresol=handle)
    end if
    all_rings = rings + merge(2, 0, regular .and. .not. shifted)
  end subroutine

  subroutine record_current()
    integer :: current
    logical :: is_lam
    call get_current(current, is_lam)
    call record_integers('GET_CURRENT', [current, merge(1, 0, is_lam)])
  end subroutine

  ! It needs no set-up, and takes any number of wave sets.
  subroutine deal_orders()
    integer :: by_order(0:truncation, 3), by_set(levels + 1, 2), counts(4)
    by_order = 0
    by_set = 0
    call ini_spec_dist(truncation, truncation + variables, levels, 1 + mod(rank, levels), by_order(:, 1), counts(1), &
                       by_order(:, 2), by_set(:, 1), counts(2), counts(3), counts(4), by_set(:, 2), by_order(:, 3))
    ! ecTrans leaves stale numbers after a wave set's own orders.
    by_order(by_set(1 + mod(rank, levels), 1):, 3) = 0
    call record_integers('INI_SPEC_DIST', [by_order, by_set, counts])
    call ini_spec_dist(truncation, truncation, 1, 1, kspec2=counts(1))
    call record_integers('INI_SPEC_DIST, one answer', counts(:1))
  end subroutine

  subroutine inquire_functions()
    real(jprb), allocatable :: table(:, :)
    real(jprd) :: sines(rings), weights(rings)
    integer :: rows, columns, order(1)
    call trans_inq(kresol=handle, klei3=rows, kspolegl=columns)
    allocate (table(rows, columns), source=0.0_jprb)
    call trans_inq(kresol=handle, prpnm=table)
    call record('PRPNM', [table])
    order = drawn(1, truncation + 1) - 1
    deallocate (table)
    allocate (table(rows + 1, truncation + 3), source=0.0_jprb)
    call trans_pnm(handle, order(1), table, ldcheap=scders)
    call record('TRANS_PNM', [table])
    table = 0*transpose(table)
    call trans_pnm(km=order(1), prpnm=table, ldtranspose=.true.)
    call record('TRANS_PNM with LDTRANSPOSE', [table])
#ifndef CURRENT
    call sugawc(rings, sines, weights)
    if (.not. as_current) call record('SUGAWC', real([sines, weights], jprb))
#endif
  end subroutine

  ! With more fields than the stand-in takes through its stages at once.
  subroutine transform_through_procedure()
    real(jprb), allocatable :: sp(:, :, :), sp2(:, :), uv(:, :, :, :), gp3(:, :, :, :), gp2(:, :, :)
    integer :: owners(4*levels), copies, i
    owners = [level_owners, level_owners, level_owners, level_owners]
    copies = merge(3, 1, scders)
    allocate (sp(held(owners), reals, 2 + variables), sp2(held(surface_owners), reals))
    allocate (uv(block, 4*levels, wind_arrays(), blocks), gp3(block, 4*levels, copies*variables, blocks))
    allocate (gp2(block, copies*surface, blocks), seen_counts(8, 0:truncation))
    allocate (seen_values(0:1, 0:truncation, 4*levels*(4 + 2*variables) + 2*surface), source=0.0_jprb)
    seen_counts = 0
    seen_cosines = [real(jprb) ::]
    call fill(sp, size(sp))
    call fill(sp2, size(sp2))
    call inv_trans(pspvor=sp(:, :, 1), pspdiv=sp(:, :, 2), pspsc3a=sp(:, :, 3:), pspsc2=sp2, fspgl_proc=change_order, &
                   kvsetuv=owners, kvsetsc3a=owners, kvsetsc2=surface_owners, kresol=handle, kproma=block, pgpuv=uv, &
                   pgp3a=gp3, pgp2=gp2, ldscders=scders, ldvorgp=vorgp, lddivgp=divgp, lduvder=uvder)
    call record_integers('what FSPGL_PROC is told', [seen_counts])
    call record('PR1MU2', seen_cosines)
    do i = 1, size(seen_values, 3)
      call record('PFIELD', [seen_values(:, :, i)])
    end do
    do i = 1, size(uv, 3)
      call record_fields(1, 'PGPUV after FSPGL_PROC', uv(:, :, i, :))
    end do
    do i = 1, size(gp3, 3)
      call record_fields(1, 'PGP3A after FSPGL_PROC', gp3(:, :, i, :))
    end do
    call record_fields(1, 'PGP2 after FSPGL_PROC', gp2)
    deallocate (seen_values, seen_counts)
  end subroutine

  ! Debian's ecTrans lacks both routines, and its means say what they must give.
  subroutine linearize_means()
    real(jprb) :: gp(block, levels, blocks), whole(all_points, levels, 2), means(levels, 3), weights(levels)
    if (.not. as_current) return
    call fill(gp, size(gp))
    call fill(weights, levels)
    gp = gp + 1
#ifdef CURRENT
    call gpnorm_transtl(gp, levels, block, means(:, 1), handle)
    call gath_grid(whole(:, :, 1), block, levels, spread(1, 1, levels), handle, gp)
    call gpnorm_transad(gp, levels, block, weights, handle)
    call gath_grid(whole(:, :, 2), block, levels, spread(1, 1, levels), handle, gp)
    if (rank == 1) means(:, 2) = real(sum(real(whole(:, :, 1), jprd)*whole(:, :, 2), 1), jprb)
#else
    call gpnorm_trans(gp, levels, block, means(:, 1), means(:, 2), means(:, 3), .false., handle)
    means(:, 2) = means(:, 1)*weights
    weights = 0
#endif
    if (rank == 1) call record('GPNORM_TRANSTL', means(:, 1))
    if (rank == 1) call record('GPNORM_TRANSAD', [means(:, 2), weights])
  end subroutine

  subroutine inquire_grid()
    integer :: counts(12), table(bands, across), by_band(bands, 4), ring_rows(all_rings)
    integer :: starts(all_rings + bands - 1, across), widths(all_rings + bands - 1, across)
    logical :: is_split(all_rings), is_lam
    call trans_inq(kresol=handle, kgptot=points, kgptotg=all_points, kgptotmx=counts(1), kfrstloff=counts(2), &
                   kptrfloff=counts(3), kprtrw=counts(4), kmysetw=counts(5), kmysetv=own_set, kmy_region_ns=counts(6), &
                   kmy_region_ew=counts(7), kdef_resol=counts(8), ksmax=counts(9), klei3=counts(10), ldlam=is_lam, &
                   kgptotl=table, kfrstlat=by_band(:, 1), klstlat=by_band(:, 2), kptrfrstlat=by_band(:, 3), &
                   kptrlstlat=by_band(:, 4), kptrlat=ring_rows, ksta=starts, konl=widths, ldsplitlat=is_split)
    call record_integers('counts of the grid', [handle, points, all_points, own_set, counts(:10), merge(1, 0, is_lam)])
    call record_integers('KGPTOTL', [table])
    call record_integers('KFRSTLAT and so on', [by_band, ring_rows, merge(1, 0, is_split)])
    call record_integers('KSTA', [starts])
    call record_integers('KONL', [widths])
    if (block == 0) block = points
    blocks = (points + block - 1)/block
  end subroutine

  subroutine inquire_spectra()
    integer :: counts(4), by_order(0:truncation, 6), by_set(wave_sets + 1, 5), highest(all_rings)
    integer, allocatable :: degrees(:)
    real(jprd) :: sines(all_rings)
    real(jprb) :: weights(all_rings), laplacians(-1:truncation + 2)
    by_order = 0
    by_set = 0
    call trans_inq(kresol=handle, kspec=counts(1), kspec2=reals, kspec2g=all_reals, kspec2mx=counts(2), &
                   knump=counts(3), kspolegl=counts(4))
    allocate (degrees(reals))
    call trans_inq(kresol=handle, kmyms=by_order(:, 1), kasm0=by_order(:, 2), kallms=by_order(:, 3), &
                   kdim0g=by_order(:, 4), kdglu=by_order(:, 5), kpms=by_order(:, 6), kumpp=by_set(:, 1), &
                   kpossp=by_set(:, 2), kptrms=by_set(:, 3), kultpp=by_set(:, 4), kptrls=by_set(:, 5), knmeng=highest, &
                   knvalue=degrees, pmu=sines, pgw=weights, plapin=laplacians)
    call record_integers('counts of the spectra', [reals, all_reals, counts])
    call record_integers('KMYMS and so on', [by_order(:, :4), degrees])
    call record_integers('KPMS', pack(by_order(:, 6), by_order(:, 2) > 0))
    call record_integers('KUMPP and so on', [by_set(:, :3)])
    call record_integers('KULTPP and KPTRLS', [by_set(:, 4:)])
    call record_integers('KNMENG and KDGLU', [highest, by_order(:, 5)])
    call record('PMU', real(sines, jprb))
    call record('PGW', weights)
    call record('PLAPIN', laplacians)
  end subroutine

  ! All grid fields in PGP.
  subroutine transform_together()
    real(jprb), allocatable :: vor(:, :), div(:, :), sc(:, :), gp(:, :, :)
    integer :: sc_owners(surface + levels), scalars, plain, step
    sc_owners = [surface_owners, level_owners]
    scalars = size(sc_owners)
    allocate (vor(held(level_owners), reals), div(held(level_owners), reals), sc(held(sc_owners), reals))
    plain = 2*levels + scalars
    do step = 1, 4
      if (step == 1 .or. step == 3) then
        allocate (gp(block, levels*wind_arrays() + scalars*merge(3, 1, scders .and. (step == 1 .or. has_all_sets)), blocks))
      else
        allocate (gp(block, plain, blocks))
      end if
      call fill(vor, size(vor))
      call fill(div, size(div))
      call fill(sc, size(sc))
      call fill(gp, size(gp))
#define ARRAYS vor, div, sc, kproma=block, kvsetuv=level_owners, kvsetsc=sc_owners, kresol=handle, pgp=gp
      select case (step)
      case (1)
        call inv_trans(ARRAYS, ldscders=scders, ldvorgp=vorgp, lddivgp=divgp, lduvder=uvder)
      case (2)
        call dir_trans(ARRAYS)
      case (3)
        call inv_transad(ARRAYS, ldscders=scders .and. has_all_sets, ldvorgp=vorgp, lddivgp=divgp, lduvder=uvder)
      case (4)
        call dir_transad(ARRAYS)
      end select
      if (step == 4) call clear_ignored(sc)
      call record_fields(step, 'PGP', gp)
      call record(named(step, 'PSPVOR'), [vor])
      call record(named(step, 'PSPDIV'), [div])
      call record(named(step, 'PSPSCALAR'), [sc])
      deallocate (gp)
    end do
  end subroutine

  ! As the IFS keeps them, with several variables in sections of one array.
  subroutine transform_apart()
    real(jprb), allocatable :: sp(:, :, :), sp2(:, :), uv(:, :, :, :), gp3(:, :, :, :), gp2(:, :, :)
    integer :: step, copies, i, b
    allocate (sp(held(level_owners), reals, 3 + variables), sp2(held(surface_owners), reals))
    do step = 1, 4
      copies = merge(3, 1, scders .and. (step == 1 .or. (step == 3 .and. has_all_sets)))
      b = copies*variables + 1
      allocate (uv(block, levels, merge(wind_arrays(), 2, step == 1 .or. step == 3), blocks))
      allocate (gp3(block, levels, copies*(variables + 1), blocks), gp2(block, copies*surface, blocks))
      call fill(sp, size(sp))
      call fill(sp2, size(sp2))
      call fill(uv, size(uv))
      call fill(gp3, size(gp3))
      call fill(gp2, size(gp2))
#define SPECTRA pspvor=sp(:, :, 1), pspdiv=sp(:, :, 2), pspsc3b=sp(:, :, 3:3), pspsc3a=sp(:, :, 4:), pspsc2=sp2
#define OWNERS kvsetuv=level_owners, kvsetsc3a=level_owners, kvsetsc3b=level_owners, kvsetsc2=surface_owners
#define GRIDS kresol=handle, kproma=block, pgpuv=uv, pgp3a=gp3(:, :, :b - 1, :), pgp3b=gp3(:, :, b:, :), pgp2=gp2
      select case (step)
      case (1)
        call inv_trans(SPECTRA, OWNERS, GRIDS, ldscders=scders, ldvorgp=vorgp, lddivgp=divgp, lduvder=uvder)
      case (2)
        call dir_trans(SPECTRA, OWNERS, GRIDS)
      case (3)
        call inv_transad(SPECTRA, OWNERS, GRIDS, ldscders=copies == 3, ldvorgp=vorgp, lddivgp=divgp, lduvder=uvder)
      case (4)
        call dir_transad(SPECTRA, OWNERS, GRIDS)
      end select
      do i = 1, size(uv, 3)
        call record_fields(step, 'PGPUV', uv(:, :, i, :))
      end do
      do i = 1, size(gp3, 3)
        call record_fields(step, 'PGP3A and PGP3B', gp3(:, :, i, :))
      end do
      call record_fields(step, 'PGP2', gp2)
      if (step == 4) call clear_ignored(sp2)
      do i = 1, size(sp, 3)
        if (step == 4) call clear_ignored(sp(:, :, i))
        call record(named(step, 'spectra of levels'), [sp(:, :, i)])
      end do
      call record(named(step, 'PSPSC2'), [sp2])
      deallocate (uv, gp3, gp2)
    end do
  end subroutine

  ! ecTrans interpolates from its Gaussian rings. That is right only for scalars, and not on the outermost rings or the
  ! equator. transi_client.c holds the rest against formulas.
  subroutine transform_to_regular()
    real(jprb) :: sc(count(level_owners == own_set), reals), gp(block, levels, blocks), whole(all_points, levels)
    integer :: ring
    call fill(sc, size(sc))
    call inv_trans(pspscalar=sc, ldlatlon=.true., kproma=block, kvsetsc=level_owners, kresol=handle, pgp=gp)
    call gath_grid(whole, block, levels, spread(1, 1, levels), handle, gp)
    do ring = 2, merge(all_rings - 1, 0, rank == 1)
      if (.not. shifted .and. abs(2*ring - all_rings - 1) == 1) cycle
      call record('INV_TRANS with LDLATLON', [whole((ring - 1)*lengths(1) + 1:ring*lengths(1), :)])
    end do
  end subroutine

  subroutine move_grids()
    real(jprb), allocatable :: whole(:, :), gp(:, :, :)
    real(jprm), allocatable :: short_whole(:, :), short_gp(:, :, :)
    integer :: fields, i
    integer, allocatable :: roots(:)
    fields = levels*variables + 1
    roots = drawn(fields, ranks)
    if (fields_first) roots = roots(1)
    allocate (whole(all_points, count(roots == rank)), gp(block, fields, blocks))
    call fill(whole, size(whole))
    call dist_grid(whole, block, fields, roots, handle, gp, ksort=[(1 + mod(i, fields), i=1, fields)])
    call record_fields(0, 'DIST_GRID', gp)
    roots = drawn(fields, ranks)
    deallocate (whole)
    allocate (whole(all_points, count(roots == rank)))
    call gath_grid(whole, block, fields, roots, handle, gp)
    call record('GATH_GRID', [whole])
    short_whole = real(whole, jprm)
    allocate (short_gp(block, fields, blocks))
    call dist_grid_32(short_whole, block, fields, roots, handle, short_gp)
    call record_fields(0, 'DIST_GRID_32', real(short_gp, jprb))
    call gath_grid_32(short_whole, block, fields, roots, handle, 2*short_gp)
    call record('GATH_GRID_32', real([short_whole], jprb))
  end subroutine

  subroutine move_spectra(cut)
    integer, intent(in) :: cut
    real(jprb), allocatable :: whole(:, :), sp(:, :)
    integer, allocatable :: roots(:), owners(:), orders(:)
    integer :: fields, own, i, own_reals
    fields = levels*variables + 1
    roots = drawn(fields, ranks)
    owners = drawn(fields, level_sets)
    own = held(owners)
    allocate (orders(truncation + 1), source=truncation + 1)
    call trans_inq(kresol=handle, kmyms=orders)
    own_reals = 2*sum(max(0, cut + 1 - orders))
    call make_spectra(whole, count(roots == rank), (cut + 1)*(cut + 2))
    call make_spectra(sp, own, own_reals)
    call dist_spec(whole, fields, roots, owners, handle, sp, fields_first, cut)
    call record('DIST_SPEC', [sp])
    call dist_spec(whole, fields, roots, owners, handle, sp, fields_first, cut, ksort=[(1 + mod(i, own), i=1, own)])
    call record('DIST_SPEC', [sp])
    roots = drawn(fields, ranks)
    call make_spectra(whole, count(roots == rank), (cut + 1)*(cut + 2))
    if (scders) then
      call gath_spec(whole, fields, roots, owners, handle, sp, fields_first, cut, ldza0ip=uvder)
    else
      call gath_spec(whole, fields, roots, owners, handle, sp, fields_first, cut)
    end if
#ifndef CURRENT
    ! Later versions clear the imaginary parts of order 0 on one rank too.
    if (as_current .and. (uvder .or. .not. scders) .and. fields_first) whole(:, 2:2*cut + 2:2) = 0
    if (as_current .and. (uvder .or. .not. scders) .and. .not. fields_first) whole(2:2*cut + 2:2, :) = 0
#endif
    call record('GATH_SPEC', [whole])
  end subroutine

  subroutine diagnose()
    real(jprb), allocatable :: sp(:, :, :), gp(:, :, :)
    real(jprb) :: norms(levels, 3), weights(truncation + 1)
    integer :: master(1), l
    allocate (sp(held(level_owners), reals, 4), gp(block, levels, blocks))
    call fill(sp, size(sp))
    call fill(gp, size(gp))
    master = drawn(1, ranks)
    weights = [(1 + 0.5_jprb*l, l=0, truncation)]
    call specnorm(pspec=sp(:, :, 1), pnorm=norms(:, 1), kvset=level_owners, kresol=handle)
    if (rank == 1) call record('SPECNORM', norms(:, 1))
    call specnorm(pspec=sp(:, :, 1), pnorm=norms(:, 1), kvset=level_owners, kresol=handle, pmet=weights, kmaster=master(1))
    if (rank == master(1)) call record('SPECNORM with PMET', norms(:, 1))
    call fill(norms, size(norms))
    call gpnorm_trans(gp + 1, levels, block, norms(:, 1), norms(:, 2), norms(:, 3), vorgp, handle)
    if (rank == 1) call record('GPNORM_TRANS', [norms])
    call vordiv_to_uv(sp(:, :, 1), sp(:, :, 2), sp(:, :, 3), sp(:, :, 4), truncation, level_owners)
    call clear_ignored(sp(:, :, 3))
    call clear_ignored(sp(:, :, 4))
    call record('VORDIV_TO_UV', [sp(:, :, 3:)])
  end subroutine

  subroutine make_spectra(array, fields, length)
    real(jprb), allocatable, intent(out) :: array(:, :)
    integer, intent(in) :: fields, length
    allocate (array(merge(fields, length, fields_first), merge(length, fields, fields_first)))
    call fill(array, size(array))
  end subroutine

  ! Where the stand-in writes zeros, ecTrans may leave the imaginary parts of order 0 as they were.
  subroutine clear_ignored(spectra)
    real(jprb), intent(inout) :: spectra(:, :)
    integer :: places(0:truncation)
    call trans_inq(kresol=handle, kasm0=places)
    if (places(0) > 0) spectra(:, 2:2*truncation + 2:2) = 0
  end subroutine

  integer function wind_arrays()
    wind_arrays = 2 + merge(1, 0, vorgp) + merge(1, 0, vorgp .or. divgp) + merge(2, 0, uvder)
  end function

  integer function held(owners)
    integer, intent(in) :: owners(:)
    held = count(owners == own_set)
  end function

  real(real64) function uniform(state)
    integer(int64), intent(inout) :: state
    state = mod(48271*state, 2147483647_int64)
    uniform = state/2147483647.0_real64
  end function

  ! The same on all ranks.
  function drawn(count, highest)
    integer, intent(in) :: count, highest
    integer :: drawn(count), i
    do i = 1, count
      drawn(i) = 1 + int(highest*uniform(shared_state))
    end do
  end function

  subroutine fill(array, count)
    integer, intent(in) :: count
    real(jprb), intent(out) :: array(count)
    integer :: i
    do i = 1, count
      array(i) = real(uniform(own_state) - 0.5, jprb)
    end do
  end subroutine

  function named(step, name)
    integer, intent(in) :: step
    character(*), intent(in) :: name
    character(:), allocatable :: named
    character(12), parameter :: routines(0:4) = [character(12) :: '', 'INV_TRANS', 'DIR_TRANS', 'INV_TRANSAD', 'DIR_TRANSAD']
    named = trim(adjustl(trim(routines(step))//' '//name))
  end function

  ! Each field alone, since their sizes differ by powers of the radius.
  subroutine record_fields(step, name, array)
    integer, intent(in) :: step
    character(*), intent(in) :: name
    real(jprb), intent(in) :: array(:, :, :)
    real(jprb), allocatable :: field(:)
    integer :: i
    do i = 1, size(array, 2)
      field = [array(:, i, :)]
      call record(named(step, name), field(:points))
    end do
  end subroutine

  subroutine record(name, values)
    character(*), intent(in) :: name
    real(jprb), intent(in) :: values(:)
    write (output) [character(40) :: name], number, 0, size(values), real(values, real64)
  end subroutine

  subroutine record_integers(name, values)
    character(*), intent(in) :: name
    integer, intent(in) :: values(:)
    write (output) [character(40) :: name], number, 1, size(values), real(values, real64)
  end subroutine

end program
