#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <numbers>

// Each lane holds another row, so that the butterflies need no shuffles.
using vec = double __attribute__((vector_size(32)));
constexpr int lanes = 4, length = 256;

extern "C" void kernel(std::complex<double> *signal, int64_t batch) {
    double cosine[length / 2], sine[length / 2];
    for (int k = 0; k < length / 2; k++) {
        cosine[k] = std::cos(2 * std::numbers::pi * k / length);
        sine[k] = -std::sin(2 * std::numbers::pi * k / length);
    }
    int reversed[length] = {};
    for (int i = 1; i < length; i++)
        reversed[i] = reversed[i / 2] / 2 + i % 2 * (length / 2);

#pragma omp parallel for if (batch > 64)
    for (int64_t first = 0; first < batch; first += lanes) {
        // Spare lanes repeat the last row, and so write the same answer to it.
        std::complex<double> *row[lanes];
        for (int lane = 0; lane < lanes; lane++)
            row[lane] = signal + std::min(first + lane, batch - 1) * length;

        vec re[length], im[length];
        for (int i = 0; i < length; i++) {
            const auto a = row[0][i], b = row[1][i], c = row[2][i], d = row[3][i];
            re[reversed[i]] = vec{a.real(), b.real(), c.real(), d.real()};
            im[reversed[i]] = vec{a.imag(), b.imag(), c.imag(), d.imag()};
        }
        for (int half = 1, stride = length / 2; half < length; half *= 2, stride /= 2)
            for (int start = 0; start < length; start += 2 * half)
                for (int k = 0; k < half; k++) {
                    const int even = start + k, odd = even + half;
                    const double c = cosine[k * stride], s = sine[k * stride];
                    const vec turned_re = c * re[odd] - s * im[odd], even_re = re[even];
                    const vec turned_im = c * im[odd] + s * re[odd], even_im = im[even];
                    re[even] = even_re + turned_re;
                    im[even] = even_im + turned_im;
                    re[odd] = even_re - turned_re;
                    im[odd] = even_im - turned_im;
                }
        for (int lane = 0; lane < lanes; lane++)
            for (int i = 0; i < length; i++)
                row[lane][i] = {re[i][lane], im[i][lane]};
    }
}
