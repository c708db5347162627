"""Replaces `scanpy.pp.pca` in an analysis of 700 blood cells, a sample of 10x Genomics' PBMC 68k that scanpy ships."""

import numpy as np
import scanpy
from anndata import AnnData

import libpca


def compute_pca(cells: AnnData, component_count: int = 50) -> None:
    """Stores what `scanpy.pp.pca` does. `cells.X` may be dense, sparse or backed by a file, and is not copied whole."""
    mask = np.asarray(cells.var.get("highly_variable", np.ones(cells.n_vars, bool)))
    genes = libpca.Source(cells, column_mask=mask)
    pca = libpca.PCA(component_count)
    cells.obsm["X_pca"] = pca.fit_transform(genes)
    loadings = np.zeros((cells.n_vars, component_count))
    loadings[mask] = pca.components_.T
    cells.varm["PCs"] = loadings
    cells.uns["pca"] = {"variance": pca.explained_variance_, "variance_ratio": pca.explained_variance_ratio_}


def load_cells() -> AnnData:
    """The data set, without the principal components that it is stored with."""
    cells: AnnData = scanpy.datasets.pbmc68k_reduced()
    del cells.obsm["X_pca"], cells.varm["PCs"], cells.uns["pca"]
    return cells


def order_cell_types(cells: AnnData) -> list[str]:
    """The cell types, in the order of a hierarchical clustering of their mean scores."""
    dendrogram = scanpy.tl.dendrogram(cells, "bulk_labels", use_rep="X_pca", inplace=False)
    return list(dendrogram["categories_ordered"])


def main() -> None:
    cells = load_cells()
    compute_pca(cells)
    print("The first variances are", cells.uns["pca"]["variance"][:3].round(2))
    print(*order_cell_types(cells), sep="\n")


if __name__ == "__main__":
    main()
