// Gives each compile-time parameter its value: by name, else off the arguments, else its default.
#ifndef TILEC_FRONTEND_SPECIALIZE_H
#define TILEC_FRONTEND_SPECIALIZE_H

#include "frontend/translator.h"

// NULL if the tensor is not listed.
const ArgumentShape *find_argument(const Specialization *specialization, const Binder *tensor);

// Every parameter of the kernel must already have a binding, which this fills in.
void specialize(Translator *t, const Declaration *kernel, const Specialization *specialization);

#endif
