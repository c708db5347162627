/* ranks.c: a client of the installed libpca-mpi. MPI is not initialized, so the call must fail. */
#include <pca/mpi.h>

int main(void)
{
    pca_stream *stream = NULL;
    pca_model *model = NULL;
    if (pca_stream_new(NULL, 2, &stream, NULL) != PCA_OK) return 1;
    const pca_status status = pca_mpi_fit_stream(MPI_COMM_WORLD, stream, NULL, &model, NULL);
    pca_stream_free(stream);
    return status != PCA_ERR_ARGUMENT;
}
