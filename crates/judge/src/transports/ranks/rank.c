// A worker's part as an MPI rank.

#include <mpi.h>

#define REQUEST_WORDS (ARGUMENTS + 2)

static MPI_Fint communicator;

static void call(void *kernel, char *arena, const int64_t *at);

static int prepare(char *name, size_t room) {
    int sides[8], periodic[8] = {0}, count = 0, granted, length;
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    for (char *rest = getenv("FAIRLAP_GRID"); *rest; rest += *rest == ',') sides[count++] = strtol(rest, &rest, 10);
    MPI_Comm grid;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &granted);
    MPI_Cart_create(MPI_COMM_WORLD, count, sides, periodic, 0, &grid);
    communicator = MPI_Comm_c2f(grid);
    MPI_Get_library_version(version, &length);
    for (char *tab; (tab = strchr(version, '\t'));) *tab = ' ';
    snprintf(name, room, "%.*s", (int)strcspn(version, "\n"), version);
    return 0;
}

static void serve(void *kernel, char *arena, const int64_t *at) {
    call(kernel, arena, at);
    // A rank that has stopped would no longer move the messages that others wait for.
    MPI_Barrier(MPI_COMM_WORLD);
    reply('D');
}
