#include <exception>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

// A string or a vector that only points at an array, since a copy would be timed with the call. It
// is laid out as libstdc++ has it. Where that proves wrong, it is a copy after all.
template <class Container> class FairlapLent {
    using Element = typename Container::value_type;
    alignas(Container) unsigned char storage[sizeof(Container) + 3 * sizeof(uintptr_t)] = {};

  protected:
    Container copy, *lent = nullptr;

  public:
    FairlapLent(const void *start, size_t count, bool is_string, bool may_lend = true) {
        const Element *first = (const Element *)start;
        const uintptr_t end = is_string ? count : (uintptr_t)(first + count);
        const uintptr_t words[] = {(uintptr_t)first, end, end};
#if _GLIBCXX_USE_CXX11_ABI && !defined(_GLIBCXX_DEBUG)
        memcpy(storage, words, sizeof words);
        asm volatile("" : : "r"(storage) : "memory");
        if (may_lend) lent = std::launder((Container *)storage);
#endif
        if (!lent || lent->data() != first || lent->size() != count) {
            copy.assign(first, first + count);
            lent = &copy;
        }
    }
    const Container &get() const { return *lent; }
};

template <class Word> static std::vector<Word> fairlap_words(const char *text, size_t length) {
    std::vector<Word> words;
    for (size_t start = 0, end = 0; start < length; start = ++end) {
        while (end < length && text[end] != '\x1f') end++;
        words.emplace_back(text + start, end - start);
    }
    return words;
}
