// Starts one machine's ranks in one sandbox, and ends as the first of them does.
//
// Its arguments are the first rank, their number, and a worker's command. From descriptor 4 on, it
// has a channel, an arena and a PMI socket for each.

#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_GIVEN = 4, FIRST_OWN = 3, EACH = 3 };

int main(int count, char **words) {
    const int first = atoi(words[1]), ranks = atoi(words[2]);
    pid_t children[ranks];
    for (int rank = 0; rank < ranks; rank++) {
        if ((children[rank] = fork()) < 0) return 2;
        if (children[rank]) continue;
        for (int at = 0; at < EACH; at++) dup2(FIRST_GIVEN + EACH * rank + at, FIRST_OWN + at);
        for (int other = FIRST_OWN + EACH; other < FIRST_GIVEN + EACH * ranks; other++) close(other);
        char number[16];
        snprintf(number, sizeof number, "%d", first + rank);
        setenv("PMI_RANK", number, 1);
        execv(words[3], words + 3);
        _exit(2);
    }
    for (int given = FIRST_GIVEN; given < FIRST_GIVEN + EACH * ranks; given++) close(given);
    for (int status; ; ) {
        const pid_t ended = wait(&status);
        for (int rank = 0; rank < ranks; rank++)
            if (ended == children[rank]) {
                fprintf(stderr, "Rank %d was the first to end.\n", first + rank);
                return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
            }
    }
}
