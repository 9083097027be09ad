subroutine kernel(position, mass, acceleration, softening, n) bind(C, name="kernel")
  use iso_c_binding
  implicit none
  integer(c_int64_t), value :: n
  real(c_double), value :: softening
  real(c_double), intent(in) :: position(3, n), mass(n)
  real(c_double), intent(out) :: acceleration(3, n)
  ! Transposed, so that the inner loop reads whole vectors.
  real(c_double) :: p(n, 3), a(n, 3)
  real(c_double) :: x, y, z, m, ax, ay, az, dx, dy, dz, squared, inverse
  integer(c_int64_t) :: i, j

  p = transpose(position)
  a = 0
  do i = 1, n - 1
    x = p(i, 1); y = p(i, 2); z = p(i, 3); m = mass(i)
    ax = 0; ay = 0; az = 0
    ! One square root and one division serve both bodies of a pair.
    !$omp simd private(dx, dy, dz, squared, inverse) reduction(+:ax, ay, az)
    do j = i + 1, n
      dx = p(j, 1) - x
      dy = p(j, 2) - y
      dz = p(j, 3) - z
      squared = dx * dx + dy * dy + dz * dz + softening * softening
      inverse = 1 / (squared * sqrt(squared))
      ax = ax + mass(j) * inverse * dx
      ay = ay + mass(j) * inverse * dy
      az = az + mass(j) * inverse * dz
      a(j, 1) = a(j, 1) - m * inverse * dx
      a(j, 2) = a(j, 2) - m * inverse * dy
      a(j, 3) = a(j, 3) - m * inverse * dz
    end do
    a(i, :) = a(i, :) + [ax, ay, az]
  end do
  acceleration = transpose(a)
end subroutine kernel
