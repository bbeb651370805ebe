// `require`: checked now if it can be, and otherwise left for the launcher.
#ifndef TILEC_FRONTEND_REQUIREMENTS_H
#define TILEC_FRONTEND_REQUIREMENTS_H

#include "frontend/translator.h"

void translate_require(Translator *t, const Statement *statement);

#endif
