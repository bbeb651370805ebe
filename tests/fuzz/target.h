// What libFuzzer, or the replay of a corpus, calls for each input.
#ifndef TILEC_TESTS_FUZZ_TARGET_H
#define TILEC_TESTS_FUZZ_TARGET_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// Aborts on a find, and else returns 0.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds, const char *rule, const char *evidence) {
    if (holds)
        return;
    fprintf(stderr, "broken rule: %s\n%s\n", rule, evidence);
    abort();
}

#endif
