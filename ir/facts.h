// Ranges and divisibility of integers.
#ifndef TILEC_IR_FACTS_H
#define TILEC_IR_FACTS_H

#include "ir/ir.h"

Facts facts_of_type(Element element);
Facts facts_of_result(const Op *op); // of a pure operation, from those of its operands
Facts facts_of_position(const Value *start, const Value *end, const Value *step); // in a loop

Facts both_facts(Facts a, Facts b); // of one value

// Whether every number that `value` may be is one that `element` holds.
bool value_fits(const Value *value, Element element);
bool is_multiple_of(const Value *value, int64_t power_of_two);
// Whether `a + sign * b` stays within their type.
bool sum_is_exact(const Value *a, int sign, const Value *b);

#endif
