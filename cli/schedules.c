#include "cli/schedules.h"

#include "cli/report.h"

#include <stdlib.h>
#include <string.h>

void add_schedule(Schedules *schedules, char *schedule) {
    schedules->items = reallocate(schedules->items, (size_t)schedules->count + 1, sizeof(char *));
    schedules->items[schedules->count++] = schedule;
}

void free_schedules(const Schedules *schedules) {
    for (int i = 0; i < schedules->count; i++)
        free(schedules->items[i]);
    free(schedules->items);
}

static Schedules split(char *text, const char *separator) {
    Schedules parts = {0};
    char *rest;
    for (char *part = strtok_r(text, separator, &rest); part;
         part = strtok_r(NULL, separator, &rest))
        add_schedule(&parts, formatted("%s", part));
    return parts;
}

tilec_status add_fitting_schedules(Schedules *schedules, const Call *call, const char *arch,
                                   int most, tilec_error *error) {
    char *text;
    tilec_status status = tilec_inspect(call->kernel, arch, call->arguments, call->count,
                                        TILEC_EMIT_SCHEDULES, &text, error);
    Schedules lines = status == TILEC_OK ? split(text, "\n") : (Schedules){0};
    int count = most < lines.count ? most : lines.count;
    // The first line is most often the default, and the last ones are far the slowest.
    for (int i = 0, line = count < lines.count; i < count; i++, line++) {
        int spread = i * i * lines.count / (count * count);
        line = spread > line ? spread : line;
        add_schedule(schedules, formatted("%s", lines.items[line]));
    }
    free_schedules(&lines);
    free(text);
    return status;
}

char *with_hint(const char *schedule, const char *name, int value) {
    char *old = formatted("%s", schedule), *text = formatted("%s", "");
    Schedules words = split(old, " ");
    for (int i = 0; i < words.count; i++) {
        tilec_setting hint = split_setting(words.items[i]);
        if (strcmp(hint.name, name) != 0)
            append(&text, "%s=%s ", hint.name, hint.value);
    }
    append(&text, "%s=%d", name, value);
    free_schedules(&words);
    free(old);
    return text;
}

tilec_kernel *create_scheduled(const tilec_program *program, const tilec_options *options,
                               const char *schedule) {
    char *text = formatted("%s", schedule);
    Schedules words = split(text, " ");
    tilec_options scheduled = *options;
    scheduled.hint_count += words.count;
    tilec_setting *hints = allocate((size_t)scheduled.hint_count, sizeof *hints);
    for (int i = 0; i < scheduled.hint_count; i++)
        hints[i] =
            i < words.count ? split_setting(words.items[i]) : options->hints[i - words.count];
    scheduled.hints = hints;
    tilec_error error;
    tilec_kernel *kernel;
    check(tilec_kernel_create(program, &scheduled, &kernel, &error), &error);
    free(hints);
    free_schedules(&words);
    free(text);
    return kernel;
}

bool is_misfit(tilec_status status, const tilec_error *error) {
    return status == TILEC_ERROR_COMPILE && !strstr(error->message, "internal error");
}
