"""The tuned constants of the default model, strategy and hunts, each with the evidence for it.

Figures in brackets are from ``benchmarks/ablation.py``, over ten sets: the change in points of
accuracy at 20, 80 and 320 labels, and then the change in the errors left late in a job.
"""

# The anchor graph.
ANCHORS, MOST_AXES = 4096, 512
# Neighbours are sought, and vectors smoothed, on these leading axes. All 384 gain 0.1 points.
LINK_AXES, SMOOTH_AXES = 128, 128
NEIGHBOURS = 12  # With 4: [-0.3 -0.3 -0.3, +2%].
HOPS = 3  # With 1: [-0.2 -0.1 -0.1, -2%].
OWN_SHARE = 0.3  # Of an item's own vector in each hop. Without: [-0.1 -0.1 -0.2, +4%].
LINK_GAMMA = 10  # With equal weights on links: [-0.1 +0.2 -0.2, +2%].
HUBNESS = 0.5  # Without the correction: [+0.1 +0.1 -0.2, +3%].
# A view's prior is whole if its neighbours are this much closer than in shuffled data. Real views
# gave 0.07 to 0.31, and noise 0. Without it, a view of noise cost banking 2.7 points at 80 labels.
STRUCTURE = 0.04

# The kernel. Without smoothing: [-4.6 -2.8 -1.2, +1%].
SMOOTH_SHARE = 0.5
# That prior has halved in a pool of this size. With TRUSTED_SHARE, it gains 6 points on fights.
SMALL_POOL = 500
# The part of the likeliest smooth share that is used (all: [+0.1 -0.2 -0.1, +1%]), and the labels
# by which it has halved (never: [0 0 0, +1%]).
SMOOTH_KEPT, SMOOTH_FADE = 0.75, 3000
# A sparse view's prior beside a dense one's. At 1, words cost banking 0.4 points; at 3, 1.6.
SPARSE_PRIOR = 0.5
# The prior's weight against the likelihood. With nothing learned: [-0.4 +0.1 -0.1, -3%], and
# polarity loses a point.
PRIOR_VOTES = 3.0
LIKELIHOOD_LABELS, LIKELIHOOD_STEPS = 300, 8  # 200 labels in place of 400: [0 0 -0.1, 0%].
# The ridge's prior and least value, and the labels by which that has halved. With no least value
# in place of a fixed one: [+0.2 -0.2 +0.1, -4%].
NOISE, NOISE_FADE = 0.25, 400
BALANCE = 0.5  # A label's ridge grows as its class's size to this power. 0: [-0.1 0 -0.2, +2%].

# Prototypes. Without them: [-1.7 -1.4 -0.3, 0%].
PROTOTYPE_WEIGHT, LEAST_PROTOTYPE_WEIGHT = 1.4, 0.1
PROTOTYPE_LABELS, PROTOTYPE_LABELS_A_CLASS = 800, 80  # They have faded out by either.
GUESSES, GUESS_GAMMA = 2, 10  # With one round of guesses: [-0.3 -0.2 0, 0%].
# Guesses and early scores are evened out by each class's spread to this power. Where costs make the
# classes' labels uneven (cifar10_timed), the first gains a point and the second two.
EVEN_SPREAD = 0.5
# They count fully from this smooth share. If they always do, fights loses 3.2 points.
TRUSTED_SHARE = 0.35
# The squared distance of the labels' mean from the pool's at which they count as half a hunt's.
# Hunts give 0.1 to 0.4. Other jobs do not notice it: [0 0 0, 0%].
LOPSIDED = 0.04

# Names. The logit of one deviation, and the deviations that beat "none of these".
NAME_GAMMA, NAME_BAR = 1.5, 1.0
NAME_SHARE = 0.3  # Of the names beside their class means. Names alone: banking loses 1.2 points.
NAME_HEIGHT = 1.4  # Of the guesses as a prior mean. Without: [-1.4 -0.3 0, +1%].
# The log odds that the names are right, and that each one is if they are as a whole. The posterior
# is multiplied by the last: at 1, swapped names cost polarity 36 points after four labels.
NAME_ODDS, NAME_OWN_ODDS, NAME_DECISIVENESS = 1.5, 4, 3
# The pool's variance between true names is 1.7 to 15 times a random direction's; between names
# such as "class 1" it is about 1. Without this prior, such names cost polarity 12 points.
NAME_ALIGNMENT, NAME_ALIGNMENT_POWER = 2.5, 5

# Calibration. The spread of the log of the softmax's slope, and the prior slope of Platt's curves.
SLOPE_SPREAD, PLATT_SLOPE = 0.2, 3.0
NAME_OVERCONFIDENCE = 0.35  # With names alone, the best slope is 0.57 to 0.83 of the usual one.
SLOPE_BY_GAP = 0.5  # The best slope, times the gap between the runners-up, is 0.6 to 1.2.
# The least prior of an unseen class, the classes from which it falls, and the labels a class by
# which it has halved. At 0.2, a third of a hidden CIFAR class reaches 0.9; at 0.6, calibration
# error there doubles. With no fading, late confidence is 3 points too low.
UNSEEN_PRIOR, UNSEEN_CLASSES, UNSEEN_FADE = 0.5, 10, 14
# Selection seeks new classes, so the labels that are alone in theirs overstate the unseen share.
# At 1, banking's first round is 14 points underconfident, not 7.
UNSEEN_ALONE = 0.7
# Widens the discriminant, and bounds the chance that no distance shows. Without that chance,
# calibration error on banking at 160 labels is 0.11, not 0.06.
UNSEEN_VARIANCE, UNSEEN_FLOOR = 1.2, 0.09

# In a pool of `SCREENED_POOL`, from so many labels, training in full waits for a multiple of the
# step (twice that once centres are sampled), for one of a class's first so many labels, or for
# a class to grow by a factor. Without that, teaching class by class can cost 8 points.
UPDATES_FROM, UPDATE_STEP, UPDATE_RARE, UPDATE_GROWTH = 1000, 500, 10, 1.6

# Predictions are screened from this size of pool, for this expected loss of accuracy.
# On three sets at 2,000 labels, 0.16 to 0.37 points were lost; up to 0.49 at 0.003.
SCREENED_POOL, SCREEN_LOSS = 50_000, 0.002

# The default strategy. "Saving" is on margin sampling, to get 98% of a 2,500-row pool right.
# Errors removed by covering a wholly uncertain pool. From 750 to 2,500 the saving is level.
TEACHING = 1000
# Added for each share of labels that are their class's only one. Without it, the saving on
# caltech101 at 95% falls from 1.43 to 1.25.
DISCOVERY = 10_000
# Of the coverage kernel. At 8, accuracy on fights after 20 labels falls by 4 points.
COVER_GAMMA = 3.5
# The coverage kernel narrows until the median anchor is covered to exp(-this); and the power on a
# candidate's own uncertainty. With both, caltech101 is 98% right after 880 labels, not 1,250.
COVER_MEDIAN, OWN_POWER = 0.7, 0.4
# Of the kernel that keeps near-duplicates out of a batch: a cosine of 0.95 halves the value.
DUPLICATE_GAMMA = 15
# Where cost follows the class, early error is 0.16 with this power and 0.19 without.
EVEN_COSTS = 0.5
# Without the second opinion the saving falls from 1.20 to 1.16; at 2.5 times its weight, to 1.17.
SECOND_RIDGE = 0.1
# The chance of error, fitted so that chances add up to the errors left: its slope's prior mean and
# weight, its logit at a tie, and where its tail turns polynomial.
RISK_SLOPE, RISK_PRIOR, RISK_AT_TIE, RISK_TAIL = 5.5, 0.125, 0.5, 4.0
# How much of its anchor's residual the linear screen adds. The screen's best sixth then holds 57%
# to 100% of the smallest 1% of margins (Fashion-1M too), against 35% to 100% without.
SCREEN_LOCAL = 0.7

# Hunts. Figures are of the items read to reach 95% recall, unless they say otherwise.
# Times labels ** 0.25. Newsgroups, read to 98% recall: 22% at gamma 1, 16% at 3 and 14% at 6; but
# after 30 labels, gamma 2 ranks best.
HUNT_GAMMA = 0.9
HUNT_MEMBER_NOISE = 0.1  # At 0.5, the reviews read 7% more.
# Times the misses for each member. The reviews read 11% more at 0.05; short texts 5% more at 1.
HUNT_MISS_NOISE = 0.5
HUNT_SPARSE_WEIGHT = 2  # The reviews read 217 at 1, 211 at 2 and 214 at 3.
# Of the labels' share of members. Without it, recall at 100 is 2 points lower for a common class.
HUNT_PRIOR_SHARE = 0.3
# Good names read 6% less than with almost no weight; at 0.1, wrong names read 39% more.
HUNT_NAME_WEIGHT = 0.02
HUNT_STEEPNESS = 6  # Members found on newsgroups with costs are level from 3 to 16.
# With every item there three times, 21 distinct members are found; 10 without the discount.
COPY_RADIUS, COPY_WORTH = 0.1, 0.005
