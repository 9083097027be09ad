#include <math.h>
#include <stdint.h>

void kernel(const double *position, const double *mass, double *acceleration, double softening,
            int64_t n) {
    for (int64_t i = 0; i < n; i++) {
        double ax = 0.0, ay = 0.0, az = 0.0;
        for (int64_t j = 0; j < n; j++) {
            if (j == i)
                continue;
            double dx = position[3 * j] - position[3 * i];
            double dy = position[3 * j + 1] - position[3 * i + 1];
            double dz = position[3 * j + 2] - position[3 * i + 2];
            double squared = dx * dx + dy * dy + dz * dz + softening * softening;
            double pull = mass[j] / (squared * sqrt(squared));
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        acceleration[3 * i] = ax;
        acceleration[3 * i + 1] = ay;
        acceleration[3 * i + 2] = az;
    }
}
