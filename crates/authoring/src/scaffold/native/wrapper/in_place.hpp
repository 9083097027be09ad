
// The array that is lent for changing, until the function frees it.
static const void *fairlap_lent_array;
void operator delete(void *memory) noexcept {
    if (memory == fairlap_lent_array) fairlap_lent_array = nullptr;
    else free(memory);
}
void operator delete(void *memory, size_t) noexcept { operator delete(memory); }

// A container whose elements the reference changes where they are. A rewrite may instead swap in
// another buffer, and keep ours. So the first call of a size gets a copy, which shows whether it does.
template <class Container> class FairlapInPlace : FairlapLent<Container> {
    static constexpr size_t SHORT = 64, WIDTH = sizeof(typename Container::value_type);
    static inline size_t longest_tried = SHORT;
    static inline bool has_moved = false;
    char *array;
    size_t count;
    uint64_t *length, *beyond;
    const void *given;

  public:
    FairlapInPlace(void *start, size_t count, bool is_string, uint64_t *length, uint64_t *beyond)
        : FairlapLent<Container>(start, count, is_string, !has_moved && count > SHORT && count <= longest_tried),
          array((char *)start), count(count), length(length), beyond(beyond), given(this->lent->data()) {
        if (count > longest_tried) longest_tried = count;
        fairlap_lent_array = given == array ? array : nullptr;
    }
    Container &get() { return *this->lent; }
    ~FairlapInPlace() {
        const size_t kept = (*length = get().size()) < count ? get().size() : count;
        if (kept && (const void *)get().data() != array) memcpy(array, get().data(), kept * WIDTH);
        fairlap_mix(beyond, get().data() + kept, (get().size() - kept) * WIDTH);
        memset(array + kept * WIDTH, 0, (count - kept) * WIDTH);
        if (get().data() == given || count <= SHORT) return;
        has_moved = true;
        if (given != array) return;
        if (fairlap_lent_array) {
            fputs("it kept its argument's buffer on some inputs only; keep it always, or never\n", stderr);
            abort();
        }
        get().~Container();
    }
};
