// tilec bench
#include "cli/report.h"
#include "cli/staging.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define BUDGET_SECONDS 0.5

static void print_timing(Timing timing) {
    char *median = format_seconds(timing.median), *low = format_seconds(timing.low),
         *high = format_seconds(timing.high);
    printf("time     %s, the median of %d launches; 80%% took from %s to %s\n", median,
           timing.launches, low, high);
    free(median);
    free(low);
    free(high);
}

static void print_rates(tilec_work work, double seconds) {
    if (isnan(work.flops)) {
        puts("work     not counted, since the kernel's control flow depends on what it stores");
        return;
    }
    if (work.flops)
        printf("compute  %.4g TFLOP/s, for %.0f FLOPs in @\n", work.flops / seconds / 1e12,
               work.flops);
    printf("memory   %.4g GB/s, for %.0f bytes\n", work.bytes / seconds / 1e9, work.bytes);
}

void bench_command(const Command *command, const tilec_program *program) {
    tilec_error error;
    tilec_work work;
    Call call = read_call(command, program, &command->options);
    tilec_device *device = open_device(command, false);
    complete_call(&call, false);
    check(tilec_count_work(call.kernel, call.arguments, call.count, &work, &error), &error);
    Staging staging = stage_call(&call, device, false);
    Timing timing = time_staged(&staging, call.kernel, BUDGET_SECONDS);
    printf("device   %s%s\n", tilec_device_name(device),
           command->device == TILEC_DEVICE_SIMULATOR ? ", whose times say nothing of a GPU's" : "");
    print_timing(timing);
    print_rates(work, timing.median);
    free_staging(&staging);
    free_call(&call);
    tilec_device_close(device);
}
