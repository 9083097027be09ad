subroutine kernel(coefficients, x, y, n, degree) bind(C, name="kernel")
  use iso_c_binding
  implicit none
  integer(c_int64_t), value :: n, degree
  real(c_double), intent(in) :: coefficients(0:degree), x(n)
  real(c_double), intent(out) :: y(n)
  integer(c_int64_t) :: i, k

  do i = 1, n
    y(i) = coefficients(0)
    do k = 1, degree
      y(i) = y(i) * x(i) + coefficients(k)
    end do
  end do
end subroutine kernel
