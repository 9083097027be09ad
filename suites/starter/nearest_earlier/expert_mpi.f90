subroutine kernel_mpi(x, y, nearest, n, comm) bind(C, name="kernel_mpi")
  use iso_c_binding
  use mpi
  implicit none
  integer(c_int64_t), value :: n
  integer(c_int), value :: comm
  real(c_double), intent(in) :: x(n), y(n)
  real(c_double), intent(out) :: nearest(n)
  integer, parameter :: block_size = 32
  real(c_double), allocatable :: points(:, :)
  integer :: rank, ranks, total, error, place(n), first, last, i, j

  call MPI_Comm_rank(comm, rank, error)
  call MPI_Comm_size(comm, ranks, error)
  call MPI_Allreduce(int(n), total, 1, MPI_INTEGER, MPI_SUM, comm, error)
  place = [(((i / block_size) * ranks + rank) * block_size + mod(i, block_size) + 1, i=0, int(n) - 1)]
  ! Each point is zero on all ranks but its own, so a sum gathers them in order.
  allocate (points(2, total), source=0.0_c_double)
  points(1, place) = x
  points(2, place) = y
  call MPI_Allreduce(MPI_IN_PLACE, points, 2 * total, MPI_DOUBLE_PRECISION, MPI_SUM, comm, error)

  nearest = x * x + y * y
  do first = 1, int(n), block_size
    last = min(first + block_size - 1, int(n))
    do j = 1, place(last) - 1
      do i = first + max(0, j + 1 - place(first)), last
        nearest(i) = min(nearest(i), (points(1, j) - x(i))**2 + (points(2, j) - y(i))**2)
      end do
    end do
  end do
end subroutine kernel_mpi
