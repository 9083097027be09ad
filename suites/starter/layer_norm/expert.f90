subroutine kernel(x, gain, bias, channels, pixels) bind(C, name="kernel")
  use iso_c_binding
  implicit none
  integer(c_int64_t), value :: channels, pixels
  real(c_float), intent(in) :: gain(channels), bias(channels)
  real(c_float), intent(inout) :: x(pixels, channels)
  ! Statistics for all pixels at once, so that every pass runs along memory.
  real(c_float) :: mean(pixels), factor(pixels)
  integer(c_int64_t) :: c

  mean = 0
  do c = 1, channels
    mean = mean + x(:, c)
  end do
  mean = mean / real(channels)
  factor = 0
  do c = 1, channels
    factor = factor + (x(:, c) - mean)**2
  end do
  factor = 1 / sqrt(factor / real(channels) + 1e-5)
  do c = 1, channels
    x(:, c) = (x(:, c) - mean) * factor * gain(c) + bias(c)
  end do
end subroutine kernel
