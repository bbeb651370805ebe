// Remembers what was chosen for each kind of call, so that a repeated one is not planned again.
#ifndef TILEC_RUNTIME_CHOICES_H
#define TILEC_RUNTIME_CHOICES_H

#include "runtime/problem.h"

#include <pthread.h>

enum { MOST_CHOICES = 1 << 14 }; // one more starts it afresh

// Start one with CHOICES_INITIALIZER. The lock is never held while anything compiles.
typedef struct Choices {
    pthread_mutex_t lock;
    void *tree;
    int count;
} Choices;

#define CHOICES_INITIALIZER ((Choices){.lock = PTHREAD_MUTEX_INITIALIZER})

// The problems are of one interface, and each has a device.
void *recall_choice(Choices *choices, const Problem *problem); // or NULL
void remember_choice(Choices *choices, const Problem *problem, void *chosen);
void forget_choices(Choices *choices);

#endif
