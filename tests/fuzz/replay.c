/* replay.c: runs a fuzz target without libFuzzer, on each input in a regression file and then on seeded random inputs.
 *
 * Each line of the file is an input in hexadecimal, or a comment that starts with '#'. */
#include "data_provider.h"
#include "invariants.h"
#include "random.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static constexpr int MAX_INPUT_BYTES = 4096;
static constexpr int RANDOM_INPUT_COUNT = 2000;

static void replay_regressions(FILE *file)
{
    static char line[2 * MAX_INPUT_BYTES + 2];
    while (fgets(line, sizeof line, file) != NULL) {
        uint8_t input[MAX_INPUT_BYTES];
        size_t size = 0;
        for (const char *digits = line; isxdigit((unsigned char)digits[0]); digits += 2)
            input[size++] = (uint8_t)strtol((char[]){digits[0], digits[1], '\0'}, NULL, 16);
        if (size > 0)
            LLVMFuzzerTestOneInput(input, size);
        else
            (void)fputs(line, stderr);
    }
}

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? fopen(argv[1], "r") : NULL;
    REQUIRE(file != NULL);
    replay_regressions(file);
    REQUIRE(fclose(file) == 0);

    rng generator = {1};
    for (int iteration = 0; iteration < RANDOM_INPUT_COUNT; iteration++) {
        uint8_t input[400];
        const size_t size = (size_t)random_between(&generator, 0, sizeof input);
        for (size_t i = 0; i < size; i++) input[i] = (uint8_t)random_bits(&generator);
        LLVMFuzzerTestOneInput(input, size);
    }
    return 0;
}
