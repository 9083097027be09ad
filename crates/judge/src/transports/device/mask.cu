// Masks and digests on a GPU, for CUDA and HIP. The judge puts mask.h before this text.

enum { BLOCKS = 1024, THREADS = 256 };

static __global__ void unmask_each(word *arena, word first, word count, word first_key, word second_key) {
    for (word at = first + blockIdx.x * THREADS + threadIdx.x; at < first + count; at += BLOCKS * THREADS)
        arena[at] ^= pad(at, first_key, second_key);
}

static __global__ void digest_each(const word *words, word length, word first_key, word second_key,
                                   unsigned long long *sum) {
    __shared__ unsigned long long of_block;
    if (threadIdx.x == 0) of_block = 0;
    __syncthreads();
    unsigned long long own = 0;
    for (word at = blockIdx.x * THREADS + threadIdx.x; 8 * at < length; at += BLOCKS * THREADS)
        own += term(words, at, length, first_key, second_key);
    atomicAdd(&of_block, own);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(sum, of_block);
}

// Each of these returns once the whole device is idle, with an error's number or 0.

extern "C" int fairlap_unmask(void *arena, word offset, word length, word first_key, word second_key) {
    unmask_each<<<BLOCKS, THREADS>>>((word *)arena, offset / 8, (length + 7) / 8, first_key, second_key);
    const int error = GPU(GetLastError)();
    return error ? error : GPU(DeviceSynchronize)();
}

extern "C" int fairlap_digest(const void *bytes, word length, word first_key, word second_key, word *digest) {
    static unsigned long long *sum;
    int error = sum ? 0 : GPU(Malloc)((void **)&sum, sizeof *sum);
    if (error || (error = GPU(Memset)(sum, 0, sizeof *sum))) return error;
    digest_each<<<BLOCKS, THREADS>>>((const word *)bytes, length, first_key, second_key, sum);
    if ((error = GPU(GetLastError)())) return error;
    return GPU(Memcpy)(digest, sum, sizeof *sum, GPU(MemcpyDeviceToHost));
}
