"""Find and treat outliers by the box-plot rule of Tukey (1977).

The *fences* stand 1.5 interquartile ranges below the lower quartile and above the upper one. A
value beyond a fence is an outlier.
"""

import numpy as np

from boolmodel.core.arrays import Floats
from boolmodel.table import Table

TREATMENTS = ("clip", "missing")


def box_plot_fences(table: Table) -> Floats:
    """Return the lower and the upper fence of each column, as an array (2, columns).

    A nominal column gets infinite fences. So does a column whose quartiles are equal, because in a
    count that is mostly 0, every other value would be an outlier.

    >>> box_plot_fences(Table.numeric(np.array([[1.0, 2, 3, 4, 50]]).T, ["x"])).tolist()
    [[-1.0], [7.0]]
    """
    fences = np.full((2, len(table.attributes)), [[-np.inf], [np.inf]])
    for column, attribute in enumerate(table.attributes):
        known = table.values[~np.isnan(table.values[:, column]), column]
        if attribute.values is None and len(known):
            lower, upper = np.percentile(known, [25, 75])
            if lower < upper:
                fences[:, column] = lower - 1.5 * (upper - lower), upper + 1.5 * (upper - lower)
    return fences


def fenced(table: Table, fences: Floats, treatment: str) -> Table:
    """Return the table with each outlier moved to its fence ("clip") or made "missing"."""
    clipped = table.values.clip(*fences)
    if treatment == "missing":
        clipped[clipped != table.values] = np.nan
    return Table(clipped, table.attributes)
