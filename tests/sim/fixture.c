#include "tests/sim/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT_BYTES = 8192, SEEDS = 8 };

uint32_t data[DATA_WORDS];

void check_status(CUresult found, CUresult wanted, const char *parts, const char *file, int line) {
    bool matches = found == wanted;
    for (const char *part = parts; *part; part += *part == '|') {
        size_t length = strcspn(part, "|");
        matches &= memmem(sim_last_report(), strlen(sim_last_report()), part, length) != NULL;
        part += length;
    }
    if (!matches) {
        print_error("wanted %d with '%s', found %d: %s\n", wanted, parts, found,
                    found ? sim_last_report() : "");
        _fail(file, line);
    }
}

int start_driver(void **state) {
    (void)state;
    CUcontext context;
    unsetenv("TILEC_SIM_SEED");
    unsetenv("TILEC_SIM_CHECKS");
    unsetenv("TILEC_SIM_SMS");
    unsetenv("TILEC_SIM_FORMS");
    return !sim_select_gpu("sm_90") || CU(cuInit)(0) || CU(cuDevicePrimaryCtxRetain)(&context, 0) ||
           CU(cuCtxSetCurrent)(context);
}

CUresult load_text(const char *ptx, CUmodule *module) {
    return CU(cuModuleLoadData)(module, ptx);
}

CUresult load_program(Program program, CUmodule *module, CUfunction *function) {
    char ptx[TEXT_BYTES];
    snprintf(ptx, sizeof ptx,
             "%s .address_size 64 .extern .shared .align 1024 .b8 smem[];"
             ".entry k(.param .u64 data, .param .align 64 .b8 map[128]) %s {\n"
             ".reg .pred %%p<10>, %%first; .reg .b16 %%h<10>;"
             ".reg .b32 %%r<40>, %%thread, %%smem, %%bar; .reg .b64 %%d<10>, %%data, %%mine, %%map;"
             "mov.u32 %%thread, %%tid.x; setp.eq.u32 %%first, %%thread, 0;"
             "ld.param.u64 %%data, [data]; mad.wide.u32 %%mine, %%thread, 4, %%data;"
             "mov.u32 %%smem, smem; add.u32 %%bar, %%smem, %d; cvta.param.u64 %%map, map;\n%s\n}",
             program.header ? program.header : ".version 8.0 .target sm_90a",
             program.directives ? program.directives : "", SHARED_BYTES, program.body);
    CUresult status = load_text(ptx, module);
    return status ? status : CU(cuModuleGetFunction)(function, *module, "k");
}

static CUresult launch(Program program, CUfunction function, CUdeviceptr address) {
    CUtensorMap map;
    OK(CU(cuTensorMapEncodeTiled)(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, (void *)address,
                                  (cuuint64_t[]){32, 32}, (cuuint64_t[]){128},
                                  (cuuint32_t[]){32, 8}, (cuuint32_t[]){1, 1}, 0, 0, 0, 0));
    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
                                 .value.clusterDim = {program.cluster, 1, 1}};
    unsigned blocks = program.blocks ? program.blocks : program.cluster ? program.cluster : 1;
    unsigned threads = program.threads ? program.threads : 32;
    CUlaunchConfig config = {
        blocks, 1, 1, threads, 1, 1, SHARED_BYTES + 16, NULL, &cluster, program.cluster != 0};
    return CU(cuLaunchKernelEx)(&config, function, (void *[]){&address, &map}, NULL);
}

CUresult run_program(Program program) {
    CUmodule module;
    CUfunction function;
    CUdeviceptr address;
    CUresult status = load_program(program, &module, &function);
    if (status)
        return status;
    for (uint32_t i = 0; i < DATA_WORDS; i++)
        data[i] = i;
    OK(CU(cuMemAlloc)(&address, sizeof data));
    OK(CU(cuMemcpyHtoD)(address, data, sizeof data));
    status = launch(program, function, address);
    OK(CU(cuMemcpyDtoH)(data, address, sizeof data));
    OK(CU(cuMemFree)(address));
    OK(CU(cuModuleUnload)(module));
    return status;
}

const char *edited(const char *text, const char *from, const char *to) {
    static char result[TEXT_BYTES];
    const char *found = strstr(text, from);
    assert_non_null(found);
    snprintf(result, sizeof result, "%.*s%s%s", (int)(found - text), text, to,
             found + strlen(from));
    return result;
}

void set_seed(int seed) {
    char text[16];
    snprintf(text, sizeof text, "%d", seed);
    setenv("TILEC_SIM_SEED", text, 1);
}

void assert_mutations_fail(Program program, CUresult status, const Mutation *mutations, int count) {
    const char *body = program.body;
    for (int seed = 0; seed < SEEDS; seed++) {
        set_seed(seed);
        for (int i = 0; i < count; i++) {
            program.body = edited(body, mutations[i].from, mutations[i].to);
            assert_status(run_program(program), status, mutations[i].report);
        }
        program.body = body;
        OK(run_program(program));
    }
}
