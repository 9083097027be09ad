#include <stdint.h>
#include <stdlib.h>

typedef double vec __attribute__((vector_size(32)));

// A tile of 6 by 8 sums takes twelve vector registers and leaves room for the operands.
enum { ROWS = 6, COLS = 8 };

void kernel(const double *restrict a, const double *restrict b, double *restrict c, int64_t m,
            int64_t n, int64_t k) {
#pragma omp parallel if (m * n * k > 1000000)
    {
        vec *panel = aligned_alloc(64, k * COLS * sizeof(double));
#pragma omp for
        for (int64_t j = 0; j < n; j += COLS) {
            const int cols = n - j < COLS ? n - j : COLS;
            for (int64_t p = 0; p < k; p++)
                for (int s = 0; s < COLS; s++)
                    panel[2 * p + s / 4][s % 4] = s < cols ? b[p * n + j + s] : 0.0;

            for (int64_t i = 0; i < m; i += ROWS) {
                // Past the edge the last row is repeated, so that one loop serves every tile.
                const double *row[ROWS];
                for (int r = 0; r < ROWS; r++)
                    row[r] = a + (i + r < m ? i + r : m - 1) * k;
                vec sum[ROWS][2] = {0};
                for (int64_t p = 0; p < k; p++)
                    for (int r = 0; r < ROWS; r++) {
                        sum[r][0] += row[r][p] * panel[2 * p];
                        sum[r][1] += row[r][p] * panel[2 * p + 1];
                    }
                for (int r = 0; r < ROWS && i + r < m; r++)
                    for (int s = 0; s < cols; s++)
                        c[(i + r) * n + j + s] = sum[r][s / 4][s % 4];
            }
        }
        free(panel);
    }
}
