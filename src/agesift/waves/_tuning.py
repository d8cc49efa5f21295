"""Every tuning number behind `find_waves`. docs/method.md names the calibration cell that needs each."""

# The design
# With fewer units than this a study is small: its spline is stiffer, and its variances are moderated.
FEW_UNITS = 48
# With fewer than this, sandwich variances come from the full model, and groups are sought only within each age.
TINY_STUDY = 24
SPLINE_DF, SMALL_SPLINE_DF = 5, 3
# A spline, a set of lines or a noise factor needs this many units for each degree of freedom.
UNITS_PER_DF = 5
BANDWIDTHS_IN_RANGE = 10

# Pooling over features
# What the features have in common is learnt from no fewer than this many.
MANY_FEATURES = 100
# The prior of the variances, each df of its trend, and each noise factor need this many features.
FEATURES_PER_DF = 20
# An estimate of variance is shrunk towards the usual one as if that had been seen in this many residuals.
PRIOR_RESIDUALS = 10
# A sample's own weight counts in full from this many independent features per root of the samples.
FEATURES_FOR_OWN_WEIGHTS = 25
# Noise past this skewness needs more features for that, and each feature is also judged by its short side.
CLEAR_SKEWNESS = 1.0
# A noise factor must stand this many times above the largest eigenvalue of independent noise.
CLEARANCE = 1.5
# Its scores come from the features whose ages have this share of the variance that those of the best measured have.
ALIKE_SPAN = 0.8

# The pooled test
# How far a residual is freed from its own part in its feature's variance. Skew biases the statistic up at 0, and
# down at 1; to second order the two cancel at 0.59.
KAPPA = 0.7
# Nothing that is divided by, or clipped, counts as less than this share of what it was.
LEAST_SHARE = 0.15

# The share of the level that goes to the evidence of a crest.
CREST_SHARE = 0.1

# Each feature's test
# From this many samples on, the full sandwich variance costs no power worth having.
SANDWICH_ONLY_FROM = 600
SHARE_PER_DISORDER = 1.5
# A residual that the other samples predict counts as noise only up to this many times the feature's variance.
MOST_VARIANCE_RATIO = 8.0
# With a small group, what the sandwich disputes counts as noise only up to this many times the residuals' squares.
MOST_DISPUTED = 3.0
# A group with under this share of the samples is small, as is one of under half a tiny study.
MINORITY = 0.1
# A small group stands apart if the gap to the others explains this share of the variance of age.
APART = 0.4
# Related samples are tested like others if they could raise no score's variance by more than this share.
HARMLESS_KIN = 0.02
# A twin matches the noise only roughly, above all in a few replicates, so its far tail gets this margin.
TAIL_MARGIN = 1.5
# A small group in a large study has its tail in rare patterns and residuals, which take so many times the draws.
LOPSIDED_DRAWS = 4
# Features with like gaps refit the patterns of all in so many steps of EM, which are too few to follow chance.
STEPS_BY_GAPS = 4
# Past this shape, where exponential noise has 1/3, skew alone may be why some features look noisy at one age.
STRONG_SKEW = 0.2

# The rate curve
# With heavy tails most features' SDs are underestimated, which raises the whole curve.
SCALE_BIAS_PER_KURTOSIS = 10.0
# A feature whose gaps multiply its slope's variance by more than this at some age does not span the ages.
MOST_INFLATION = 25.0
# Few values tell little of a feature's variance at its gaps, so what that adds to the floor has this relative error.
GAP_FLOOR_ERROR = 0.5
# Straightening can bend a level curve by this share of the squared rate, which thousands of features would show.
MARGIN = 0.04

# Shapes
# A feature is not called accelerating or slowing if anything against that has a p-value under this.
HINT = 0.2

# The rivals
# Groups that explain this share of the variance of age leave too little of it within them.
NEARLY_AGE = 0.9
# Up to this share, a column's own test can show that it has no effect.
LOOSELY_AGE = 0.6
# A limit turns a trend in the SD into one in the mean. That is challenged if it could add this much to the pooled
# test's z, and for single features if it could add this much to the square of theirs.
SHIFT_OF_ALL = 0.3
SHIFT_OF_ONE = 0.5
# Values that lie this many of the noisiest features' SDs over their limit were switched on, not lifted by the spread.
FURTHEST_LIFT = 2.5
# What stands for values beyond a limit was filled in, if it usually lies this many of those SDs from the others.
FAR_FILL = 1.25
# In judging whether gaps cut off the features' lower tails, no one's skew counts for more than this z-value.
MOST_SKEW_Z = 3.0
# Skewed features may hide a limit, so up to this share of their values is clipped on either side.
HIDDEN_CUT = 0.35
# Imputed values leave little skew, and can still turn this share of a squared trend in the log SD into one in the mean.
UNSEEN_LIFT = 0.15

# Values that were filled in
# A stretch of sorted values is judged against this share of them on either side.
WINDOW_SHARE = 0.1
# Fewer values than this are neither a pile of ties nor a stretch to judge by.
FEWEST_FILLED = 3
# Two samples may share a limit if they are tied in more features than this, on average over the ties.
REPEATED_TIES = 5

# Hidden groups
# They must account for this share of what is not chance in the samples' correlations.
LEAST_BLOCK_FIT = 0.5
# Up to this many large blocks could be one noise factor cut in pieces, and must account for the root of that share.
FEW_BLOCKS = 4
# They must stand this far out; the best groups in independent noise reach about 2.
LEAST_CLARITY = 2.6
# That limit grows by this power of one plus the samples per feature.
CROWDING = 0.25
# A family or a cage has at most this many samples, and most have at most half as many. Larger groups are batches.
MOST_RELATIVES = 12
