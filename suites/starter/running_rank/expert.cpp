#include <cstdint>
#include <vector>

extern "C" void kernel(const int32_t *x, int64_t *rank, int64_t n) {
    constexpr int values = 65536;
    // A Fenwick tree of how often each value has been seen, indexed from 1.
    std::vector<int32_t> seen(values + 1);
    for (int64_t i = 0; i < n; i++) {
        for (int node = x[i] + 1; node <= values; node += node & -node)
            seen[node]++;
        int64_t count = 0;
        for (int node = x[i] + 1; node > 0; node &= node - 1)
            count += seen[node];
        rank[i] = count;
    }
}
