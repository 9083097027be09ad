subroutine kernel(a, b, x, n) bind(C, name="kernel")
  use iso_c_binding
  implicit none
  integer(c_int64_t), value :: n
  real(c_double), intent(in) :: a(n, n), b(n)
  real(c_double), intent(out) :: x(n)
  real(c_double), allocatable :: l(:, :)
  real(c_double) :: column(n)
  integer(c_int64_t) :: j, k, grouped

  allocate (l(n, n))
  do j = 1, n
    column(j:) = a(j:, j)
    ! Whole-column updates vectorize without a reduction, and four of them share one store.
    grouped = (j - 1) / 4 * 4
    do k = 1, grouped, 4
      column(j:) = column(j:) - l(j, k) * l(j:, k) - l(j, k + 1) * l(j:, k + 1) &
                   - l(j, k + 2) * l(j:, k + 2) - l(j, k + 3) * l(j:, k + 3)
    end do
    do k = grouped + 1, j - 1
      column(j:) = column(j:) - l(j, k) * l(j:, k)
    end do
    l(j:, j) = column(j:) * (1 / sqrt(column(j)))
  end do

  x = b
  do j = 1, n
    x(j) = x(j) / l(j, j)
    x(j + 1:) = x(j + 1:) - x(j) * l(j + 1:, j)
  end do
  do j = n, 1, -1
    x(j) = (x(j) - dot_product(l(j + 1:, j), x(j + 1:))) / l(j, j)
  end do
end subroutine kernel
