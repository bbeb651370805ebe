// The memory of which schedule each kind of call got.
#include "runtime/choices.h"
#include "tests/unit.h"

typedef struct Rig {
    Interface interface;
    Specialized specialized;
    Target targets[2];
    tilec_device device;
    Problem problem;
    Choices choices;
} Rig;

static void build_rig(Rig *rig) {
    *rig = (Rig){
        .interface = {.symbols.count = 2, .tensors.count = 1},
        .specialized.interface = &rig->interface,
        .problem = {.specialized = &rig->specialized,
                    .target = rig->targets,
                    .device = &rig->device,
                    .variant.tensors = rig->problem.storage},
        .choices = CHOICES_INITIALIZER,
    };
}

static void assert_new_then_remembered(Rig *rig) {
    assert_null(recall_choice(&rig->choices, &rig->problem));
    remember_choice(&rig->choices, &rig->problem, rig);
    assert_ptr_equal(recall_choice(&rig->choices, &rig->problem), rig);
}

TEST(every_part_of_a_problem_tells_it_apart) {
    Rig rig;
    build_rig(&rig);
    Problem *problem = &rig.problem;
    bool *flags[] = {&problem->may_add_scratch, &problem->variant.compact,
                     &problem->storage[0].aligned, &problem->storage[0].whole_rows};
    int *numbers[] = {&problem->storage[0].unit_dimension, &problem->storage[0].same_as,
                      &rig.device.gpu};
    assert_new_then_remembered(&rig);
    for (int i = 0; i < COUNT_OF(flags); i++) {
        *flags[i] = true;
        assert_new_then_remembered(&rig);
    }
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        *numbers[i] = -1;
        assert_new_then_remembered(&rig);
    }
    problem->samples[1] = 1;
    assert_new_then_remembered(&rig);
    problem->target++;
    assert_new_then_remembered(&rig);
    forget_choices(&rig.choices);
}

TEST(its_size_is_bounded) {
    Rig rig;
    build_rig(&rig);
    for (int i = 0; i < 2 * MOST_CHOICES + 1; i++) {
        rig.problem.samples[0] = i;
        assert_new_then_remembered(&rig);
        assert_int_equal(rig.choices.count, i % MOST_CHOICES + 1);
    }
    forget_choices(&rig.choices);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_part_of_a_problem_tells_it_apart),
        cmocka_unit_test(its_size_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
