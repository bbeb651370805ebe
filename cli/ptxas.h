// PTX to machine code, by NVIDIA's assembler.
#ifndef TILEC_CLI_PTXAS_H
#define TILEC_CLI_PTXAS_H

#include "cli/files.h"

// Returns the cubin, for unmap_file. What ptxas has to say goes to standard error.
Bytes assemble(const char *ptx);

#endif
