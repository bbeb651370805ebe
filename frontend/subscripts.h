// Subscripts: loads and stores on tensors, and new axes on tiles.
#ifndef TILEC_FRONTEND_SUBSCRIPTS_H
#define TILEC_FRONTEND_SUBSCRIPTS_H

#include "frontend/translator.h"

// ITEM_PLACE for a tensor's subscript, and otherwise as `evaluate`.
Item evaluate_place(Translator *t, const Expr *expr);
Item evaluate_subscript(Translator *t, const Expr *subscript);

// The mask and the fill may be omitted.
Item load_place(Translator *t, const Place *place, Item mask, Item fill);
void store_place(Translator *t, const Place *place, Item value, Item mask);

#endif
