// Which types numbers take, and the conversions between them.
#ifndef TILEC_FRONTEND_CONVERSIONS_H
#define TILEC_FRONTEND_CONVERSIONS_H

#include "frontend/translator.h"

// Each returns its item, or fails with what was expected.
Item expect_number(const Translator *t, Item item);
Item expect_tile(const Translator *t, Item item);
Item expect_int(Translator *t, Item item); // a scalar integer, as a literal or an i64
int64_t expect_constant_int(Translator *t, Item item);
bool expect_constant_bool(const Translator *t, Item item);
Element expect_type(const Translator *t, Item item);

// The type in which these numbers are combined.
Element common_element(Translator *t, const Item *numbers, int count);

Item convert(Translator *t, Item number, Element element); // `T(x)`
Item promote(Translator *t, Item number, Element element); // the same, but a literal must fit
// As stores and assignments do: float to float, or integer to integer.
Item coerce_element(Translator *t, Item item, Element element);
Item coerce(Translator *t, Item item, Type type); // and broadcasts

// The number as IR, a literal having the type that it has alone.
Value *materialize(Translator *t, Item number);
Item at_run_time(Translator *t, Item number);

#endif
