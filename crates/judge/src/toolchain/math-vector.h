/* glibc declares its vector math functions only under -ffast-math. This file is found before its
 * own, and has it declare them without any of that flag's other effects. */
#ifdef __FAST_MATH__
#include_next <bits/math-vector.h>
#else
#define __FAST_MATH__ 1
#include_next <bits/math-vector.h>
#undef __FAST_MATH__
#endif
