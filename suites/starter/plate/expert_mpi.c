#include <mpi.h>
#include <stdint.h>
#include <string.h>

void kernel_mpi(double *plate, int64_t rows, int64_t cols, int64_t steps, MPI_Fint comm) {
    const MPI_Comm grid = MPI_Comm_f2c(comm);
    int up, down;
    MPI_Cart_shift(grid, 0, 1, &up, &down);
    double saved[2][cols], halo[cols], *last = plate + (rows - 1) * cols;
    for (int64_t step = 0; step < steps; step++) {
        MPI_Sendrecv(plate, cols, MPI_DOUBLE, up, 0, halo, cols, MPI_DOUBLE, down, 0, grid, MPI_STATUS_IGNORE);
        MPI_Sendrecv(last, cols, MPI_DOUBLE, down, 1, saved[1], cols, MPI_DOUBLE, up, 1, grid, MPI_STATUS_IGNORE);
        for (int64_t i = 0; i < rows; i++) {
            double *row = plate + i * cols;
            const double *above = saved[1 - i % 2], *old = memcpy(saved[i % 2], row, sizeof halo);
            const double *below = row == last ? halo : row + cols;
            if ((i == 0 && up == MPI_PROC_NULL) || (row == last && down == MPI_PROC_NULL)) continue;
#pragma omp simd
            for (int64_t j = 1; j < cols - 1; j++)
                row[j] = 0.25 * (above[j] + below[j] + old[j - 1] + old[j + 1]);
        }
    }
}
