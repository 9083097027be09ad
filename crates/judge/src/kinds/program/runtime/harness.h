/* Goes into a harness in C, C++ or CUDA. launcher.c has the gate's functions. */
#include <stdlib.h>

/* The seed, the repetitions, and the share to take off a size, in 2^-24. */
unsigned long long fairlap_numbers[3];

/* For a later call in the same process, the launcher sets them. */
static inline unsigned long long fairlap_drawn(int which) {
  if (!fairlap_numbers[1]) {
    char *rest = getenv("FAIRLAP_DRAW");
    for (int at = 0; at < 3; at++) fairlap_numbers[at] = strtoull(rest, &rest, 10);
  }
  return fairlap_numbers[which];
}
#define fairlap_seed(x) ((__typeof__((x) + 0))((x) + fairlap_drawn(0)))
#define fairlap_repeats(x) ((__typeof__((x) + 0))fairlap_drawn(1))
#define fairlap_size(x) ((__typeof__((x) + 0))((x) - ((x) * fairlap_drawn(2) >> 24)))

#ifdef __cplusplus
extern "C" {
#endif
void fairlap_open(void);
long long fairlap_signed(long long);
unsigned long long fairlap_unsigned(unsigned long long);
double fairlap_real(double);
void fairlap_bytes(const void *, size_t);
#ifdef __cplusplus
}
#include <type_traits>

template <class T>
typename std::enable_if<std::is_arithmetic<T>::value, T>::type fairlap_close(T value) {
  if (std::is_floating_point<T>::value) return T(fairlap_real(double(value)));
  if (std::is_signed<T>::value) return T(fairlap_signed((long long)value));
  return T(fairlap_unsigned((unsigned long long)value));
}
/* Only whole numbers are equal just where their bytes are. */
template <class T>
typename std::enable_if<std::is_integral<typename T::value_type>::value, T>::type fairlap_close(T value) {
  fairlap_bytes(value.data(), value.size() * sizeof *value.data());
  return value;
}
#else
#define fairlap_close(x)                                                                \
  _Generic((x), float: fairlap_real, double: fairlap_real, int: fairlap_signed,         \
           long: fairlap_signed, long long: fairlap_signed, default: fairlap_unsigned)(x)
#endif
