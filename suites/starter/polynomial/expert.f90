subroutine kernel(coefficients, x, y, n, degree) bind(C, name="kernel")
  use iso_c_binding
  implicit none
  integer(c_int64_t), value :: n, degree
  real(c_double), intent(in) :: coefficients(0:degree), x(n)
  real(c_double), intent(out) :: y(n)
  ! Enough independent points to hide the latency of a multiply-add.
  integer, parameter :: lanes = 64
  real(c_double) :: points(lanes), total(lanes)
  integer(c_int64_t) :: first, used, k

  !$omp parallel do private(points, total, used, k) if (n > 4096)
  do first = 1, n, lanes
    used = min(int(lanes, c_int64_t), n - first + 1)
    points = 0
    points(:used) = x(first:first + used - 1)
    total = coefficients(0)
    do k = 1, degree
      total = total * points + coefficients(k)
    end do
    y(first:first + used - 1) = total(:used)
  end do
end subroutine kernel
