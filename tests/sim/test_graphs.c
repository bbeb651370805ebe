// Stream capture, and the graphs that it makes.
#include "tests/sim/fixture.h"

static CUstream capturing_stream(unsigned flags, CUstreamCaptureMode mode) {
    CUstream stream;
    OK(CU(cuStreamCreate)(&stream, flags));
    OK(CU(cuStreamBeginCapture)(stream, mode));
    return stream;
}

static void assert_capture_status(CUstream stream, CUstreamCaptureStatus wanted) {
    CUstreamCaptureStatus status;
    OK(CU(cuStreamIsCapturing)(stream, &status));
    assert_int_equal(status, wanted);
}

TEST(a_graph_replays_work_with_the_arguments_that_were_captured) {
    CUmodule module;
    CUfunction function;
    CUdeviceptr address, argument;
    CUgraph graph;
    CUgraphExec executable;
    uint32_t words[2] = {5, 5};
    OK(load_program((Program){.body = "red.global.add.u32 [%data], 1;"}, &module, &function));
    OK(CU(cuMemAlloc)(&address, sizeof words));
    OK(CU(cuMemcpyHtoD)(address, words, sizeof words));
    CUstream stream = capturing_stream(0, CU_STREAM_CAPTURE_MODE_GLOBAL);
    argument = address;
    OK(CU(cuLaunchKernel)(function, 1, 1, 1, 32, 1, 1, 0, stream, (void *[]){&argument, data},
                          NULL));
    argument = 0;
    OK(CU(cuMemsetD32Async)(address + 4, 9, 1, stream));
    OK(CU(cuMemcpyDtoHAsync)(words, address, sizeof words, stream));
    assert_capture_status(stream, CU_STREAM_CAPTURE_STATUS_ACTIVE);
    OK(CU(cuStreamEndCapture)(stream, &graph));
    assert_capture_status(stream, CU_STREAM_CAPTURE_STATUS_NONE);
    OK(CU(cuGraphInstantiate)(&executable, graph, 0));
    OK(CU(cuGraphDestroy)(graph));
    assert_int_equal(words[1], 5);
    OK(CU(cuGraphLaunch)(executable, stream));
    OK(CU(cuStreamDestroy)(stream));
    OK(CU(cuGraphLaunch)(executable, NULL));
    assert_int_equal(words[0], 5 + 2 * 32);
    assert_int_equal(words[1], 9);
    OK(CU(cuModuleUnload)(module));
    assert_status(CU(cuGraphLaunch)(executable, NULL), CUDA_ERROR_INVALID_HANDLE, "live function");
    OK(CU(cuGraphExecDestroy)(executable));
    OK(CU(cuMemFree)(address));
}

static CUresult intrude(int way, CUstream stream) {
    CUdeviceptr address;
    switch (way) {
    case 0: return CU(cuMemsetD8)(0, 0, 0);
    case 1: return CU(cuMemAlloc)(&address, 4);
    case 2: return CU(cuStreamSynchronize)(stream);
    case 3: return CU(cuStreamQuery)(stream);
    default: return CU(cuCtxSynchronize)();
    }
}

TEST(an_illegal_call_invalidates_the_capture) {
    for (int way = 0; way < 5; way++) {
        CUgraph graph;
        CUstream stream = capturing_stream(0, CU_STREAM_CAPTURE_MODE_GLOBAL);
        assert_status(intrude(way, stream),
                      way ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
                          : CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
                      "during a stream's capture");
        assert_capture_status(stream, CU_STREAM_CAPTURE_STATUS_INVALIDATED);
        assert_status(CU(cuMemsetD8Async)(0, 0, 0, stream), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
                      "");
        assert_status(CU(cuStreamEndCapture)(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
                      "");
        assert_null(graph);
        OK(intrude(way, stream));
    }
}

TEST(a_relaxed_capture_of_a_non_blocking_stream_allows_more) {
    CUstream stream = capturing_stream(CU_STREAM_NON_BLOCKING, CU_STREAM_CAPTURE_MODE_RELAXED);
    OK(intrude(0, stream));
    OK(intrude(1, stream));
    assert_status(CU(cuStreamBeginCapture)(stream, 0), CUDA_ERROR_ILLEGAL_STATE, "already");
    assert_status(CU(cuStreamBeginCapture)(NULL, 0), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "");
    OK(CU(cuStreamDestroy)(stream));
    OK(CU(cuCtxSynchronize)());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_graph_replays_work_with_the_arguments_that_were_captured),
        cmocka_unit_test(an_illegal_call_invalidates_the_capture),
        cmocka_unit_test(a_relaxed_capture_of_a_non_blocking_stream_allows_more),
    };
    return cmocka_run_group_tests(tests, start_driver, NULL);
}
