void twice(const int *in, int *out, int n, int iters);
