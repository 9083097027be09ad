subroutine kernel(grid, rate, rows, cols, steps) bind(C, name="kernel")
  use iso_c_binding
  implicit none
  integer(c_int64_t), value :: rows, cols, steps
  real(c_double), value :: rate
  real(c_double), intent(inout) :: grid(cols, rows)
  ! Saving three old rows lets the grid be updated in place, which halves the memory in use.
  real(c_double) :: saved(0:cols + 1, 0:1), top(cols)
  integer(c_int64_t) :: step, i, here

  do step = 1, steps
    top = grid(:, 1)
    saved(1:cols, 0) = grid(:, rows)
    do i = 1, rows
      here = iand(i, 1_c_int64_t)
      saved(0, here) = grid(cols, i)
      saved(1:cols, here) = grid(:, i)
      saved(cols + 1, here) = grid(1, i)
      if (i < rows) then
        call advance(grid(:, i), saved(1:cols, 1 - here), saved(:, here), grid(:, i + 1))
      else
        call advance(grid(:, i), saved(1:cols, 1 - here), saved(:, here), top)
      end if
    end do
  end do

contains

  subroutine advance(new, above, old, below)
    real(c_double), intent(out) :: new(cols)
    real(c_double), intent(in) :: above(cols), old(0:cols + 1), below(cols)

    new = old(1:cols) + rate * (above + below + old(:cols - 1) + old(2:) - 4 * old(1:cols))
  end subroutine advance
end subroutine kernel
