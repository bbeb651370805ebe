// Owns LLVM's objects for one compilation, and runs its code generator.
#include "backend/backend.h"

#include "backend/translate.h"

#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <pthread.h>

static const char triple[] = "nvptx64-nvidia-cuda";

typedef struct Job {
    const Lowered *lowered;
    bool wants_ptx;
    Translator translator;
    LLVMTargetMachineRef machine;
    LLVMMemoryBufferRef buffer;
    char *message;
    const char *text;
} Job;

static void initialize_llvm(void) {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
}

// Without a handler, LLVM prints an error and exits.
static void keep_first_error(LLVMDiagnosticInfoRef info, void *data) {
    Job *job = data;
    if (LLVMGetDiagInfoSeverity(info) == LLVMDSError && !job->message)
        job->message = LLVMGetDiagInfoDescription(info);
}

static void check(Context *context, const Job *job, bool failed) {
    if (failed || job->message)
        context_fail(context, (Location){0}, "internal error in LLVM: %s", job->message);
}

static void create_machine(Context *context, Job *job) {
    const Target *target = job->lowered->target;
    LLVMTargetRef nvptx;
    check(context, job, LLVMGetTargetFromTriple(triple, &nvptx, &job->message));
    // Our passes have done the optimising, and ptxas schedules and allocates the registers.
    job->machine =
        LLVMCreateTargetMachine(nvptx, triple, target->processor,
                                arena_printf(&context->arena, "+ptx%d", target->ptx_version),
                                LLVMCodeGenLevelNone, LLVMRelocDefault, LLVMCodeModelDefault);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(job->machine);
    LLVMSetModuleDataLayout(job->translator.module, layout);
    LLVMDisposeTargetData(layout);
    LLVMSetTarget(job->translator.module, triple);
}

static void run_job(Context *context, void *data) {
    Job *job = data;
    LLVMModuleRef module = job->translator.module;
    create_machine(context, job);
    translate_module(&job->translator, job->lowered);
    if (!job->wants_ptx) {
        job->message = LLVMPrintModuleToString(module);
        job->text = arena_strdup(&context->arena, job->message);
        return;
    }
    check(context, job,
          LLVMTargetMachineEmitToMemoryBuffer(job->machine, module, LLVMAssemblyFile, &job->message,
                                              &job->buffer));
    job->text = arena_strndup(&context->arena, LLVMGetBufferStart(job->buffer),
                              LLVMGetBufferSize(job->buffer));
}

static const char *emit(Context *context, const Lowered *lowered, bool wants_ptx) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialize_llvm);
    LLVMContextRef llvm = LLVMContextCreate();
    Job job = {.lowered = lowered, .wants_ptx = wants_ptx};
    job.translator = (Translator){.context = context,
                                  .llvm = llvm,
                                  .module = LLVMModuleCreateWithNameInContext("tilec", llvm),
                                  .builder = LLVMCreateBuilderInContext(llvm)};
    LLVMContextSetDiagnosticHandler(llvm, keep_first_error, &job);
    ContextStatus status = context_run(context, run_job, &job);
    LLVMDisposeMessage(job.message);
    LLVMDisposeMemoryBuffer(job.buffer);
    LLVMDisposeTargetMachine(job.machine);
    LLVMDisposeBuilder(job.translator.builder);
    LLVMContextDispose(llvm);
    if (status != CONTEXT_OK)
        longjmp(*context->arena.on_failure, (int)status);
    return job.text;
}

const char *emit_llvm(Context *context, const Lowered *lowered) {
    return emit(context, lowered, false);
}

const char *emit_ptx(Context *context, const Lowered *lowered) {
    return emit(context, lowered, true);
}
