#include "grammar/parse.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

bool read_integer(const char *text, uint64_t *value) {
    bool is_hex = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
    const char *digits = is_hex ? text + 2 : text;
    if (!*digits || digits[strspn(digits, is_hex ? "0123456789abcdefABCDEF" : "0123456789")])
        return false;
    errno = 0;
    *value = strtoull(digits, NULL, is_hex ? 16 : 10);
    return errno == 0;
}

bool read_float(const char *text, double *value) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    char *end;
    errno = 0;
    *value = strtod_l(text, &end, plain);
    bool overflows = errno == ERANGE && isinf(*value);
    freelocale(plain);
    return end > text && !*end && !overflows;
}
