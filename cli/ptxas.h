// PTX to machine code, by NVIDIA's assembler.
#ifndef TILEC_CLI_PTXAS_H
#define TILEC_CLI_PTXAS_H

#include "cli/files.h"

typedef enum { ASSEMBLED, PTXAS_MISSING, PTXAS_REFUSED } Assembly;

// On success it gives the cubin, for unmap_file. What ptxas has to say goes to standard error.
Assembly assemble(const char *ptx, Bytes *cubin);

#endif
