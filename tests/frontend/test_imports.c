#include "tests/frontend/harness.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void write_file(const char *path, const char *text) {
    FILE *stream = fopen(path, "w");
    assert_non_null(stream);
    fputs(text, stream);
    assert_int_equal(fclose(stream), 0);
}

TEST(imports_are_relative_and_read_once) {
    assert_int_equal(mkdir("bücher", 0700), 0);
    write_file("base.tile", "const BASE = 4; kernel other() {}");
    write_file("bücher/twice.tile", "import \"../base.tile\"; fn twice() { return 2 * BASE; }");
    CHECK(kernel_ir,
          {"import \"bücher/twice.tile\"; import \"./base.tile\"; import \"base.tile\";"
           "kernel k() { present(twice() + BASE); }",
           "the constant 12"});
}

TEST(errors_name_the_imported_file) {
    write_file("broken.tile", "\nfn f( {}");
    write_file("halves.tile", "fn half(a) { return a / 2; }");
    CHECK(kernel_ir,
          {"import \"broken.tile\";", "broken.tile:2:7: error:"},
          {"import \"halves.tile\"; kernel k() { half(1); }",
           "halves.tile:1:23: error:…called at t.tile:1:36"},
          {"import \"halves.tile\"; const half = 1;", "declared twice…first at halves.tile:1:4"},
          {"import \"missing.tile\";", "t.tile:1:8: error: cannot read missing.tile: No such file"},
          {"import \".\";", "not a regular file"});
    CHECK(file_ir, {"missing.tile", "error: cannot read missing.tile"}, {".", "Is a directory"});
}

TEST(cycles_are_refused) {
    write_file("ping.tile", "import \"pong.tile\";");
    write_file("pong.tile", "import \"ping.tile\";");
    write_file("self.tile", "import \"self.tile\";");
    CHECK(file_ir,
          {"ping.tile", "pong.tile:1:8: error: this import forms a cycle"},
          {"self.tile", "forms a cycle"});
}

TEST(imports_are_limited) {
    enum { FILES = 300 };
    char all[FILES * 32] = "", *end = all;
    for (int i = 0; i < FILES; i++) {
        char path[32], text[32] = "";
        snprintf(path, sizeof path, "%d.tile", i);
        if (i > 0)
            snprintf(text, sizeof text, "import \"%d.tile\";", i - 1);
        write_file(path, text);
        end = stpcpy(end, text);
    }
    CHECK(file_ir, {"32.tile", "has no kernel"}, {"33.tile", "deeper than the limit of 32"});
    CHECK(kernel_ir, {all, "more files than the limit of 256"});
}

static int enter_folder(void **folder) {
    *folder = strdup(P_tmpdir "/tilec-imports-XXXXXX");
    return *folder && mkdtemp(*folder) ? chdir(*folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int remove_folder(void **folder) {
    int status = nftw(*folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(*folder);
    return status;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(imports_are_relative_and_read_once),
        cmocka_unit_test(errors_name_the_imported_file),
        cmocka_unit_test(cycles_are_refused),
        cmocka_unit_test(imports_are_limited),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
