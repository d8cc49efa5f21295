"""The figures that a result of `find_waves` draws."""

from typing import TYPE_CHECKING

from agesift._result import Result, plotting

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class WavesPlots(Result):
    REPORT = "waves"

    @plotting()
    def plot_shapes(self, ax: "Axes | None" = None) -> "Axes":
        """How many features have each shape."""
        return self._plot("shapes", ax)

    @plotting()
    def plot_feature_crests(self, ax: "Axes | None" = None) -> "Axes":
        """When the crests of single features fall."""
        return self._plot("feature_crests", ax)

    @plotting()
    def plot_rate(self, ax: "Axes | None" = None) -> "Axes":
        """The rate curve with its band and crests."""
        return self._plot("rate", ax)

    @plotting()
    def plot_ages(self, ax: "Axes | None" = None) -> "Axes":
        """The histogram of ages, with thinly sampled ranges marked."""
        return self._plot("ages", ax)

    @plotting(rank=("int, default 0", "From 0, the strongest."))
    def plot_feature(self, rank: int = 0, ax: "Axes | None" = None) -> "Axes":
        """The data, curve and band of one of the six leading features."""
        return self._plot("feature", ax, rank)

    @plotting()
    def plot_heatmap(self, ax: "Axes | None" = None) -> "Axes":
        """The fitted curves of the 60 leading features."""
        return self._plot("heatmap", ax)

    @plotting()
    def plot_rivals(self, ax: "Axes | None" = None) -> "Axes":
        """The p-values as given, and under each rival that applied."""
        return self._plot("rivals", ax)

    @plotting()
    def plot_volcano(self, ax: "Axes | None" = None) -> "Axes":
        """Each feature's slope against its test of trend."""
        return self._plot("volcano", ax)

    @plotting(colour_by=("str, optional", "A covariate or an unused column; by default the age."))
    def plot_components(self, colour_by: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """The samples' first two principal components."""
        return self._plot("components", ax, colour_by)

    @plotting()
    def plot_noise(self, ax: "Axes | None" = None) -> "Axes":
        """Each sample's noise against its age."""
        return self._plot("noise", ax)

    @plotting()
    def plot_within_rate(self, ax: "Axes | None" = None) -> "Axes":
        """The rate curve from change within people, beside the plain one."""
        return self._plot("within_rate", ax)

    @plotting()
    def plot_within_slopes(self, ax: "Axes | None" = None) -> "Axes":
        """Each feature's slope within people against that between them."""
        return self._plot("within_slopes", ax)

    @plotting()
    def plot_groups(self, ax: "Axes | None" = None) -> "Axes":
        """Each group's rate curve."""
        return self._plot("groups", ax)

    @plotting(group=("str, optional", "By default the first that is not the reference."))
    def plot_differences(self, group: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Each feature's difference from the reference group, in level and in slope."""
        return self._plot("differences", ax, group)

    @plotting()
    def plot_reversal(self, ax: "Axes | None" = None) -> "Axes":
        """The share of the reference's change with age that each group lacks."""
        return self._plot("reversal", ax)

    @plotting()
    def plot_group_crests(self, ax: "Axes | None" = None) -> "Axes":
        """The age of each group's crests."""
        return self._plot("group_crests", ax)

    @plotting(name=("str", "The set's name."))
    def plot_set(self, name: str, ax: "Axes | None" = None) -> "Axes":
        """One gene set's rate curve."""
        return self._plot("set", ax, name)
