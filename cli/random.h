// Seeded values for the inputs that the command line leaves out.
#ifndef TILEC_CLI_RANDOM_H
#define TILEC_CLI_RANDOM_H

#include "cli/array.h"

// As data, floats are uniform in [-1, 1) and integers in 0..9. Other integers suit their use.
// The values depend only on `name`, the use and the count.
void randomize_array(const char *name, tilec_use use, Array *array);

#endif
