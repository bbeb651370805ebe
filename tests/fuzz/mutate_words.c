// Most changes to bytes stop at the parser. Putting one of a source's words or lines in another's
// place more often gives a program, and so reaches the passes behind it.
#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

typedef struct Run {
    size_t start, length;
} Run;

static bool is_in_word(uint8_t byte) {
    return isalnum(byte) || byte == '_';
}

static bool is_in_line(uint8_t byte) {
    return byte != '\n';
}

static Run pick_run(const uint8_t *data, size_t size, bool (*belongs)(uint8_t), unsigned *seed) {
    size_t start = (size_t)rand_r(seed) % size;
    while (start < size && !belongs(data[start]))
        start++;
    size_t end = start;
    while (start > 0 && belongs(data[start - 1]))
        start--;
    while (end < size && belongs(data[end]))
        end++;
    return (Run){start, end - start};
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    int choice = rand_r(&seed) % 4;
    if (!size || choice == 0)
        return LLVMFuzzerMutate(data, size, room);
    bool (*belongs)(uint8_t) = choice == 1 ? is_in_line : is_in_word;
    Run from = pick_run(data, size, belongs, &seed), to = pick_run(data, size, belongs, &seed);
    if (choice == 1 && rand_r(&seed) % 2)
        to.length = 0;
    size_t new_size = size - to.length + from.length;
    if (new_size > room)
        return LLVMFuzzerMutate(data, size, room);
    uint8_t *copy = memcpy(malloc(from.length + 1), data + from.start, from.length);
    memmove(data + to.start + from.length, data + to.start + to.length,
            size - to.start - to.length);
    memcpy(data + to.start, copy, from.length);
    free(copy);
    return new_size;
}
