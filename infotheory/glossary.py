"""The parameters that many public functions share."""

from infotheory.runtime.docstrings import shared_parameters

GLOSSARY = """
    data : DataFrame, Counts, Pmf or Gaussian, optional
        The table in which the variables are names. It may be pandas, Polars, Arrow or Dask.
    base : float, optional
        Of the logarithm. The default gives nats, and 2 gives bits.
    weights : vector or column name, optional
        One for each row.
    weight_type : {"counts", "survey"}, optional
        Whether a row is that many observations, or one that stands for more of a population.
        Fractional weights are "survey" by default. Whole ones could be either, so a result that
        depends on the sample size needs to be told.
    clusters : vector or column name, optional
        Says which rows belong together, such as those of one user or site. Clusters are then taken
        to be independent of each other, and their rows are not.
    missing : {"auto", "level", "drop", "raise"}
        "level" counts a missing value as one more label, "drop" leaves out its row, and "raise"
        refuses it. "auto" is "level" for labels, and the function's own choice for a quantity.
    bins : int, edges, or a dict of either by column, optional
        Cuts numbers into this many quantile bins, or at these edges.
    discrete : bool or a dict of bool by column, optional
        True counts each number as a label, and False reads numbers as a quantity. By default the
        values decide.
    n_jobs : int, optional
        How many threads a large call may use. The default is every core that is allowed.
    neighbors : int, default 3
        The k of `estimator="knn"`.
    alphabet_size : int or a dict of int by column, optional
        For "shrinkage" and "nsb", how many labels are possible. By default, those that are given.
    progress : bool, default False
        Whether to show a progress bar.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.
    """.rstrip()

documented = shared_parameters(GLOSSARY)
