#include "runtime/choices.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = 3 + MOST_TENSORS + MOST_SYMBOLS };

// A stored one is cut short after the words that it uses.
typedef struct Choice {
    void *chosen;
    const Target *target;
    size_t bytes;
    int32_t words[MOST_WORDS];
} Choice;

static int32_t pack_variant(const TensorVariant *variant) {
    return (variant->same_as + 1) << 8 | (variant->unit_dimension + 1) << 2 |
           variant->aligned << 1 | variant->whole_rows;
}

static void make_key(const Problem *problem, Choice *key) {
    const Interface *interface = problem->specialized->interface;
    int32_t *word = key->words;
    for (int i = 0; i < interface->symbols.count; i++)
        *word++ = (int32_t)problem->samples[i];
    for (int i = 0; i < interface->tensors.count; i++)
        *word++ = pack_variant(&problem->variant.tensors[i]);
    *word++ = problem->variant.compact << 1 | problem->may_add_scratch;
    *word++ = (int32_t)problem->device->kind; // these two tell GPUs apart, for tuning tables
    *word++ = problem->device->gpu;
    key->target = problem->target;
    key->bytes = (size_t)(word - key->words) * sizeof *word;
}

static int compare_keys(const void *a, const void *b) {
    const Choice *first = a, *second = b;
    if (first->target != second->target)
        return first->target < second->target ? -1 : 1;
    return memcmp(first->words, second->words, first->bytes);
}

void *recall_choice(Choices *choices, const Problem *problem) {
    Choice key;
    make_key(problem, &key);
    pthread_mutex_lock(&choices->lock);
    Choice *const *found = tfind(&key, &choices->tree, compare_keys);
    void *chosen = found ? (*found)->chosen : NULL;
    pthread_mutex_unlock(&choices->lock);
    return chosen;
}

void forget_choices(Choices *choices) {
    tdestroy(choices->tree, free);
    choices->tree = NULL;
    choices->count = 0;
}

// Without memory it remembers nothing, which costs only time.
void remember_choice(Choices *choices, const Problem *problem, void *chosen) {
    Choice key = {.chosen = chosen};
    make_key(problem, &key);
    size_t size = offsetof(Choice, words) + key.bytes;
    void *copy = malloc(size);
    if (!copy)
        return;
    pthread_mutex_lock(&choices->lock);
    if (choices->count == MOST_CHOICES)
        forget_choices(choices);
    void *const *stored = tsearch(memcpy(copy, &key, size), &choices->tree, compare_keys);
    if (stored && *stored == copy)
        choices->count++;
    else
        free(copy);
    pthread_mutex_unlock(&choices->lock);
}
