// Masks and digests in OpenCL C. The judge puts mask.h before this text.

// A CPU's items take a stretch each, and a GPU's take turns.
#define EACH(at, count)                                                                  \
    const word items = get_global_size(0), share = ((count) + items - 1) / items;        \
    const word start = get_global_id(0) * (IS_CPU ? share : 1), step = IS_CPU ? 1 : items; \
    const word end = IS_CPU ? min(start + share, (count)) : (count);                     \
    for (word at = start; at < end; at += step)

kernel void unmask(global word *arena, word first, word length, word first_key, word second_key,
                   global word *sums) {
    EACH(at, (length + 7) / 8) arena[first + at] ^= pad(first + at, first_key, second_key);
}

kernel void digest(global word *arena, word first, word length, word first_key, word second_key,
                   global word *sums) {
    word sum = 0;
    EACH(at, (length + 7) / 8) sum += term(arena + first, at, length, first_key, second_key);
    sums[get_global_id(0)] = sum;
}
