// The device's half of mask.rs, in what CUDA, HIP and OpenCL C have in common.

typedef unsigned long word;

ON_DEVICE word mixed(word it) {
    it = (it ^ it >> 30) * 0xBF58476D1CE4E5B9UL;
    it = (it ^ it >> 27) * 0x94D049BB133111EBUL;
    return it ^ it >> 31;
}

ON_DEVICE word pad(word index, word first_key, word second_key) {
    return mixed(mixed(index * 0x9E3779B97F4A7C15UL + first_key) ^ second_key);
}

// What one of `length` bytes' words adds to their digest.
ON_DEVICE word term(GLOBAL const word *words, word index, word length, word first_key, word second_key) {
    word value = 0;
    if (8 * index + 8 <= length) value = words[index];
    else
        for (word byte = 8 * index; byte < length; byte++)
            value |= (word)((GLOBAL const unsigned char *)words)[byte] << 8 * (byte % 8);
    return mixed(value ^ pad(index, first_key, second_key));
}
