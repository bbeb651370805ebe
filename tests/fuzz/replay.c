// Runs a fuzz target on each file of a folder, without libFuzzer.
#include "tests/fuzz/target.h"
#include "tests/unit.h"

#include <glob.h>
#include <sys/stat.h>

static void replay_file(const char *path) {
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    size_t size = (size_t)status.st_size;
    uint8_t *data = malloc(size);
    FILE *file = fopen(path, "rbe");
    assert_int_equal(fread(data, 1, size, file), size);
    fclose(file);
    print_message("%s\n", path);
    assert_int_equal(LLVMFuzzerTestOneInput(data, size), 0);
    free(data);
}

static void the_corpus_breaks_no_rule(void **folder) {
    char pattern[FILENAME_MAX];
    snprintf(pattern, sizeof pattern, "%s/*", (const char *)*folder);
    glob_t files;
    assert_int_equal(glob(pattern, 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        replay_file(files.gl_pathv[i]);
    globfree(&files);
}

int main(int count, char **words) {
    if (count != 2) {
        print_error("usage: %s FOLDER\n", words[0]);
        return 2;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(the_corpus_breaks_no_rule, words[1]),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
